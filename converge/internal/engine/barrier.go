package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// on_failure = "stop" keeps the later steps from running too early. One that has converged
// before as it is now cannot be early, so the pass goes on for those. The failed step is
// then the barrier: behind it drift is repaired, and nothing new is begun.

var errBehindBarrier = errors.New("an earlier step failed")

// continuesAfter reports whether the pass continues after t's turn.
func (r *run) continuesAfter(t *task) bool {
	if t.result != Failed || t.ContinueOnFailure {
		return true
	}
	if !r.Restoring && (!r.Proven || !t.hold.Failing) {
		if !slices.ContainsFunc(r.tasks[t.position+1:], r.hasConverged) {
			return false
		}
		r.halfDone = true
	}
	if !slices.Contains(r.barriers, t) {
		r.barriers = append(r.barriers, t)
	}
	return true
}

// barrierBefore returns the first barrier that t is behind, or nil.
func (r *run) barrierBefore(t *task) *task {
	if i := slices.IndexFunc(r.barriers, func(barrier *task) bool { return barrier.position < t.position }); i >= 0 {
		return r.barriers[i]
	}
	return nil
}

// waitsForBarrier reports whether t gets no turn. At the end of a rollback, every step does.
func (r *run) waitsForBarrier(t *task) bool {
	if r.Restoring || r.barrierBefore(t) == nil {
		return false
	}
	return !r.hasConverged(t) || slices.ContainsFunc(r.barriers, t.reliesOn)
}

// reliesOn reports whether t needs a thing of other's, or has a path at or below one of other's.
func (t *task) reliesOn(other *task) bool {
	own := slices.Concat(t.touches(), t.footprint.Makes)
	return slices.ContainsFunc(slices.Concat(other.touches(), other.footprint.Makes), func(theirs step.Thing) bool {
		return slices.Contains(t.footprint.Needs, theirs) || theirs.Type == step.PathThing && slices.ContainsFunc(own, func(thing step.Thing) bool {
			return thing.Type == step.PathThing && hostfs.Within(thing.Name, theirs.Name)
		})
	})
}

// changeWaits reports whether a change must not be made behind a barrier. A command or a
// start would put to work what the failure may have left half done.
func (r *run) changeWaits(t *task, turn step.Turn, change step.Change) bool {
	if r.barrierBefore(t) == nil {
		return false
	}
	if isCommand := len(t.touches()) == 0; r.Restoring || isCommand {
		return isCommand && !turn.Notified
	}
	return change.Fresh || change.Action == step.Refresh
}

func (r *run) skipBehindBarrier(t *task) {
	t.result, t.err = Skipped, fmt.Errorf("it comes after %s, which failed", r.barrierBefore(t).Address)
}

// hasConverged reports whether t has converged in an earlier run, with the definition that it has now.
func (r *run) hasConverged(t *task) bool {
	if t.Kind.HealthCheck {
		return false
	}
	if r.Definition == nil || !r.ledger.KnowsDefinitions() {
		return r.Proven
	}
	known, ok := r.converged()[string(t.Address)]
	return ok && known == r.definitionOf(t)
}

func (r *run) definitionOf(t *task) string {
	if t.definition == "" {
		t.definition = r.Definition(t.Step)
	}
	return t.definition
}

// recordDefinitions notes those of the steps that have converged. Under a proven revision
// only a step that changes can have a new one, so a quiet run computes none.
func (r *run) recordDefinitions() error {
	all := !r.Proven || r.Restoring || !r.ledger.KnowsDefinitions()
	if r.Definition == nil || r.Plan || !all && len(r.changes) == 0 && !r.mayWait() {
		return nil
	}
	known, declared := r.converged(), make(map[string]bool, len(r.tasks))
	r.noteWaits(known)
	all = all || r.hasWaited
	for _, t := range r.tasks {
		declared[string(t.Address)] = true
		if t.applied && !t.blocked() || all && t.result == OK {
			known[string(t.Address)] = r.definitionOf(t)
		}
	}
	maps.DeleteFunc(known, func(key, _ string) bool { return !declared[strings.TrimSuffix(key, waitSuffix)] })
	return r.ledger.SaveDefinitions(known)
}
