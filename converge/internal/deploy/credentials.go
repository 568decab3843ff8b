package deploy

import (
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// closeCredentials makes the agent's own keys private, unless a step sets their mode.
func closeCredentials(env *runenv.Env, enforced *desired.State) {
	hasDeclaredMode := func(path string) bool {
		return slices.ContainsFunc(enforced.Steps, func(s *desired.Step) bool { return setsMode(s, path) })
	}
	for _, message := range env.Settings.CloseCredentials(env.FS, hasDeclaredMode) {
		env.Warn(message)
	}
}

func setsMode(s *desired.Step, path string) bool {
	return slices.Contains(step.FootprintOf(s.Impl).Claims, step.Thing{Type: step.PathThing, Name: path}) &&
		slices.ContainsFunc(s.Attributes, func(a desired.Attribute) bool { return a.Name == "perms" })
}
