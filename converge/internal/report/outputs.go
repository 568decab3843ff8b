package report

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
)

// Outputs returns the values of the output blocks as the last run and the last
// apply left them; where both have a name, the run's.
func Outputs(env *runenv.Env) (map[string]json.RawMessage, error) {
	saved, err := env.State.Outputs()
	all := map[string]json.RawMessage{}
	maps.Copy(all, saved.Applied)
	maps.Copy(all, saved.Pulled)
	return all, err
}

// SaveOutputs writes only what has changed, and nothing for a config that did
// not get to run.
func SaveOutputs(env *runenv.Env, owner state.Owner, run Run) {
	if run.DryRun || run.Outcome.Passes == 0 {
		return
	}
	saved, damage := env.State.Outputs()
	own, outputs := &saved.Pulled, outputsOf(run)
	if owner == state.Applied {
		own = &saved.Applied
	}
	if damage == nil && maps.EqualFunc(*own, outputs, slices.Equal) {
		return
	}
	*own = outputs
	if err := env.State.SaveOutputs(saved); err != nil {
		env.Warn("cannot save the outputs: " + err.Error())
	}
}
