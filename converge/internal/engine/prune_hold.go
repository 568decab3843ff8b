package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

const preventedReason = "it has prevent_destroy; to remove it, declare it for one run with prevent_destroy = false"

// remedy says how to confirm a removal that is held.
func (o orphan) remedy() string {
	if o.Kind.Resource {
		return `; to remove it, use "run --once --prune", or "destroy"`
	}
	return `; to remove it, use "run --once --prune", or declare it with absent = true`
}

// hold keeps back the removals that look like an accident.
func (r *run) hold(orphans []orphan) {
	under := map[string]func(step.Thing) string{}
	var free []orphan
	for _, o := range orphans {
		if under[o.record.Scope] == nil {
			under[o.record.Scope] = r.heldAsUnmeant(o.record.Scope)
		}
		if o.record.PreventDestroy {
			o.markHeld(preventedReason)
		} else if user := r.neededBy(o.record.Thing); user != nil && o.Kind.MovesUp {
			// Only what moves up waits for those that need it. A user must lose access even if a file still names them.
			o.markHeld(string(user.Address) + " still needs it")
		} else if why := under[o.record.Scope](o.record.Thing); why != "" {
			o.markHeld(why + o.remedy())
		} else if r.Pruning.Postponed != "" {
			o.markHeld(r.Pruning.Postponed)
		} else {
			free = append(free, o)
		}
	}
	if len(free) > r.Pruning.Limit && !r.Pruning.Confirmed {
		for _, o := range free {
			o.markHeld(fmt.Sprintf("%d removals at once are more than hpt::prune_limit, %d%s", len(free), r.Pruning.Limit, o.remedy()))
		}
	}
}

// heldAsUnmeant is heldByScope for all that is dropped without a commit that says so.
func (r *run) heldAsUnmeant(digest string) func(step.Thing) string {
	byScope := r.heldByScope(digest)
	return func(thing step.Thing) string { return cmp.Or(r.Pruning.Withheld[thing], byScope(thing)) }
}

// heldByScope returns a function that says why a thing is held, if it was a change of facts
// that dropped it and not the revision. digest names the scope that last declared it.
func (r *run) heldByScope(digest string) func(step.Thing) string {
	if r.Pruning.Confirmed || digest == r.Pruning.Scope.Digest {
		return func(step.Thing) string { return "" }
	}
	steps, err := r.Pruning.StepsUnder(r.ledger.Scope(digest))
	declared := declaredBy(steps)
	return func(thing step.Thing) string {
		switch {
		case err != nil:
			return "this host's facts or scope have changed, and the revision does not compile with the earlier ones (" + err.Error() + ")"
		case declared[thing]:
			return "only a change in this host's facts or scope dropped it"
		}
		return ""
	}
}

func (r *run) neededBy(thing step.Thing) *task {
	for _, t := range r.tasks {
		if slices.Contains(t.footprint.Needs, thing) {
			return t
		}
	}
	return nil
}

// heldPaths returns the paths whose pruning would be held. They count as
// declared, so that no step sweeps away as a stray what a hold protects.
func (r *run) heldPaths(declared map[step.Thing]bool) []step.Thing {
	if r.Pruning == nil {
		return nil
	}
	orphans, _ := r.orphans(declared)
	r.hold(orphans)
	var held []step.Thing
	for thing := range r.Pruning.Withheld {
		if thing.Type == step.PathThing {
			held = append(held, thing)
		}
	}
	for _, o := range orphans {
		if o.result == Held && o.record.Thing.Type == step.PathThing {
			held = append(held, o.record.Thing)
		}
	}
	return held
}
