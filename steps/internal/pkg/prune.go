package pkg

import (
	"context"
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

func prune(orphan step.Orphan) step.Step {
	if !orphan.Created {
		return holdRelease{&Package{Name: orphan.Thing.Name}}
	}
	return pruneStep{&Package{Name: orphan.Thing.Name, Absent: true}}
}

// A holdRelease takes the agent's own hold off a package that stays.
type holdRelease struct{ of *Package }

func (r holdRelease) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	if turn.Memo.Get(holdNote(r.of.name())) == "" {
		return step.Change{}, nil
	}
	s, err := systemOf(host, turn.Memo)
	if err != nil {
		return step.Change{}, err
	}
	diffs, err := r.of.holdDiffs(ctx, s, "")
	if len(diffs) == 0 {
		return step.Change{}, err
	}
	return step.Change{Action: step.Update, Diffs: diffs, Apply: func(ctx context.Context) error { return s.setHoldOf(ctx, r.of, false) }}, nil
}

// A pruneStep removes a package, unless something has come to rely on it.
type pruneStep struct{ removal *Package }

func (l pruneStep) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	s, err := systemOf(host, turn.Memo)
	if err != nil {
		return step.Change{}, err
	}
	all, err := s.installed(ctx)
	name := l.removal.name()
	if err != nil || !all.find(name).present() {
		return step.Change{}, err
	}
	if s.isHeld(all, name) && !l.removal.decidesHold(s) {
		host.Warn(name + " stays installed, because it is on hold")
		return step.Change{}, nil
	}
	for _, thing := range host.Declared() {
		if thing.Type == step.PackageThing && all.isOnlyProvidedBy(thing.Name, name) {
			host.Warn(name + " stays installed, because it provides " + thing.Name + ", which a step declares")
			return holdRelease{l.removal}.Check(ctx, host, turn)
		}
	}
	dependents, err := s.dependents(ctx, []string{name})
	if err != nil {
		return step.Change{}, fmt.Errorf("cannot tell what needs %s: %w", name, err)
	}
	if len(dependents) > 0 {
		host.Warn(name + " stays installed, because it is needed by " + strings.Join(dependents, ", "))
		return holdRelease{l.removal}.Check(ctx, host, turn)
	}
	return l.removal.Check(ctx, host, turn)
}
