package engine

import (
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// markDrift tells the changes that repair drift from those that deploy something. A step
// repairs if it has converged before as it is now defined. A refresh is no repair, nor
// is what is new upstream, or follows from a step that this run has deployed.
func (r *run) markDrift() {
	if r.Restoring || r.GoingBack {
		return
	}
	var deployed []*task
	judged := map[*task]bool{}
	for _, t := range r.changes {
		if judged[t] || t.repairs == 0 {
			continue
		}
		judged[t] = true
		t.drift = !t.upstream && r.hasConverged(t) && !r.isOverdue(t) && !slices.ContainsFunc(deployed, t.followsFrom)
		if !t.drift {
			deployed = append(deployed, t)
		}
	}
}

// followsFrom reports whether a change of other may be why t had to change: t is a
// command that depends on it, or they work on the same thing.
func (t *task) followsFrom(other *task) bool {
	return slices.Contains(t.DependsOn, other.Step) && len(t.touches()) == 0 || other.touchesAny(func(thing step.Thing) bool {
		return slices.Contains(t.footprint.Claims, thing) || slices.Contains(t.footprint.Edits, thing)
	})
}
