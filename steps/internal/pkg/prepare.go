package pkg

import (
	"context"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Prepare is the upkeep that comes before a check, though never in a plan, and
// is no change to the host: it refreshes a stale index for state = "latest", and
// stores what checks would otherwise ask the package manager in every run.
func (p *Package) Prepare(ctx context.Context, host *step.Host, memo step.Memo) error {
	s, err := systemOf(host, memo)
	if err != nil {
		return err
	}
	all, err := s.installed(ctx)
	if err != nil {
		return err
	}
	// Someone else's upgrade, seen half way, must not pass for a change of ours.
	if all.find(p.name()).unfinished != "" {
		if err := s.awaitLocks(ctx); err != nil {
			return err
		}
		s.invalidateCache()
	}
	if err := p.forgetReleasedHold(s, all); err != nil {
		return err
	}
	if err := p.adoptPasswords(s, all); err != nil {
		return err
	}
	if p.latest() {
		if err := s.refreshHourly(ctx); err != nil {
			return err
		}
	}
	_, _ = p.compare(ctx, s) // what is wrong is for the check to say
	return s.saveCache()
}
