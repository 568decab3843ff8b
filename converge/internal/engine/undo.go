package engine

import (
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// record describes a change for a rollback.
func (t *task) record(change step.Change) *state.Change {
	record := &state.Change{
		Address: string(t.Address), Kind: t.Kind.Name, Target: t.target,
		Things: t.touches(), Refresh: change.Action == step.Refresh,
	}
	if change.Undo != "" {
		record.Undo = []string{change.Undo}
	}
	return record
}

// repairsDrift reports whether t's change is one that a late rollback must not take back,
// since that would bring the drift back. The fallback's own step sets the thing right.
// A change that has waited is the revision's, however late it comes.
func (r *run) repairsDrift(t *task) bool {
	if r.InFallback == nil || r.isOverdue(t) || t.Disruptive && slices.Contains(r.pruned, t) {
		return false
	}
	return r.InFallback(t.Step)
}

// Target returns the name under which a step is notified.
func Target(s *desired.Step) string { return newTask(s, 0).target }

// NotifiedBy returns the targets that steps would have notified, had they changed
// these paths themselves.
func NotifiedBy(steps []*desired.Step, paths []string) []string {
	var targets []string
	for _, s := range steps {
		t := newTask(s, 0)
		isTree := t.footprint.Keeps != nil
		changed := slices.ContainsFunc(paths, func(path string) bool {
			return t.touchesAny(func(own step.Thing) bool {
				return own.Type == step.PathThing && (path == own.Name || isTree && hostfs.Within(path, own.Name))
			})
		})
		for _, notified := range s.Notify {
			if changed {
				targets = append(targets, Target(notified))
			}
		}
		if t.footprint.Watches != nil && slices.ContainsFunc(paths, func(path string) bool {
			return t.footprint.Watches(step.Thing{Type: step.PathThing, Name: path})
		}) {
			targets = append(targets, t.target)
		}
	}
	return targets
}
