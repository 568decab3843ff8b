package converge

import (
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// closeCredentials makes the agent's own keys private, after a run that may change the host.
func (p *pipeline) closeCredentials() {
	if p.plan || p.report.paused {
		return
	}
	hasDeclaredMode := func(path string) bool {
		return p.enforced != nil && slices.ContainsFunc(p.enforced.Steps, func(s *desired.Step) bool { return setsMode(s, path) })
	}
	for _, message := range p.settings.CloseCredentials(&p.host, hasDeclaredMode) {
		p.warn(message)
	}
}

func setsMode(s *desired.Step, path string) bool {
	claimer, ok := s.Impl.(step.Claimer)
	return ok && slices.Contains(claimer.Claims(), step.Thing{Type: step.PathThing, Name: path}) &&
		slices.ContainsFunc(s.Attributes, func(a desired.Attribute) bool { return a.Name == "perms" })
}
