package engine

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const pruneTimeout = 30 * time.Minute

// Pruning lets a run keep track of the things whose steps say prune = true.
type Pruning struct {
	Scope state.Scope
	// Remove lets the run remove those that no step declares any more, and Revoke lets it
	// end the access that none grants any more.
	Remove, Revoke bool
	// Limit is the most that are removed at once.
	Limit int
	// Confirmed lifts the limit, and the hold on what a change of facts caused.
	Confirmed bool
	// Withheld says why each of some things stays, with the access that it has, if no step declares it.
	Withheld map[step.Thing]string
	// Postponed, if set, says why no thing is removed before a later run.
	Postponed string
	// StepsUnder compiles this run's revision for an earlier scope.
	StepsUnder func(scope string) ([]*desired.Step, error)
	// Reads reports whether a file, named as in a step's Origin, is part of this run's config.
	Reads func(file string) bool
}

// An orphan is the task that removes a thing which no step declares any more.
type orphan struct {
	*task
	record state.Prunable
}

func (o orphan) isDone() bool { return o.result == OK || o.result == Removed || o.result == Changed }

// prune removes, dependents and then the last declared first, what no step declares any more.
// It reports whether it removed anything.
func (r *run) prune(ctx context.Context) (bool, error) {
	declared := r.declared()
	orphans, done := r.orphans(declared)
	remaining := r.remaining()
	orphans = slices.DeleteFunc(orphans, func(o orphan) bool {
		gone := r.isKept(ctx, o.record.Thing) || r.isGone(ctx, o)
		if gone {
			done = append(done, o.record.Thing)
		}
		return gone
	})
	for _, thing := range done {
		maps.DeleteFunc(remaining, func(_ string, record state.Prunable) bool { return record.Thing == thing })
	}
	r.hold(orphans)
	before := len(r.changes)
	for _, o := range orphans {
		r.pruned = append(r.pruned, o.task)
		if reason := r.neededByRemaining(o.record, remaining); reason != "" && o.result != Held && !r.stopped {
			o.markHeld(reason)
		}
		// What was to take the thing's place may be what waits.
		if other := r.ownWaiter(len(r.tasks) + 1); other != nil && o.result != Held && !r.takesBack(o.task) {
			r.putOff(o.task, wait{own: true}, "it is removed after the change of "+string(other.Address))
		}
		if o.result == Held && o.Kind.Revoke != nil && o.record.Note != "" {
			o.err = stillHasAccess(o.record.Thing, o.err) // its step left before grants had records of their own
		}
		r.remove(ctx, o)
		if o.isDone() {
			delete(remaining, o.record.Address)
		}
	}
	// What had to stay may have been waiting for a removal that came after it.
	for _, o := range orphans {
		if o.result == OK && len(r.changes) > before && !r.Plan && !r.stopped {
			o.result, o.warnings = "", nil
			r.remove(ctx, o)
		}
		if o.isDone() {
			done = append(done, o.record.Thing)
		}
	}
	err := r.ledger.Update(r.Pruning.Scope, nil, done)
	if err == nil {
		err = r.ledger.Sweep(declared)
	}
	return len(r.changes) > before, err
}

func (r *run) remove(ctx context.Context, o orphan) {
	if o.result != Held && !r.stopped && ctx.Err() == nil {
		r.announce(o.task)
		r.turn(ctx, o.task)
		r.stopped = o.result == Failed
	}
}

// stepAt lets a removal ask a step that stays.
func (r *run) stepAt(address string) step.Step {
	if i := slices.IndexFunc(r.Steps, func(s *desired.Step) bool { return string(s.Address) == address }); i >= 0 {
		return r.Steps[i].Impl
	}
	return nil
}

func (r *run) steps() []step.Step {
	steps := make([]step.Step, len(r.Steps))
	for i, s := range r.Steps {
		steps[i] = s.Impl
	}
	return steps
}

func (r *run) claimedBy(thing step.Thing) step.Step {
	if i := slices.IndexFunc(r.tasks, func(t *task) bool { return slices.Contains(t.footprint.Claims, thing) }); i >= 0 {
		return r.tasks[i].Impl
	}
	return nil
}

func (r *run) tidy(ctx context.Context) {
	r.current = &task{} // no step is there to be warned
	for _, kind := range r.Kinds {
		if kind.Tidy != nil && !r.Plan {
			kind.Tidy(ctx, r.Host)
		}
	}
}

// isKept reports whether the thing has become part of what another step manages.
func (r *run) isKept(ctx context.Context, thing step.Thing) bool {
	return slices.ContainsFunc(r.tasks, func(t *task) bool {
		return t.footprint.Keeps != nil && t.footprint.Keeps(ctx, r.Host, thing)
	})
}

// isGone reports whether there is nothing left to remove, and so nothing to
// hold or to count against the limit. What warns that it stays may only be
// waiting for the removals before it.
func (r *run) isGone(ctx context.Context, o orphan) bool {
	ctx, cancel := context.WithTimeout(ctx, pruneTimeout)
	defer cancel()
	r.current = o.task
	change, err := o.Impl.Check(ctx, r.Host, step.Turn{Memo: r.Store.Memo(o.Kind.Name)})
	gone := err == nil && change.Action == "" && change.Held == "" && o.warnings == nil
	o.warnings = nil
	if gone && change.Record != nil && !r.Plan {
		return change.Record() == nil
	}
	return gone
}

// orphans returns the tasks that remove things, and the things that just stay.
func (r *run) orphans(declared map[step.Thing]bool) (orphans []orphan, staying []step.Thing) {
	for _, record := range guardsLast(dependentsFirst(r.ledger.Prunables()), r.Kinds) {
		if declared[record.Thing] || record.Kept || r.kindOf(record) == nil { // a newer version may know the kind
			continue
		}
		created := r.ledger.Created(record.Thing)
		if r.Host.Fallback && !created && r.kindOf(record).Revoke != nil {
			continue // only a commit closes an account that was there before
		}
		if o, removable := r.orphanOf(record, created); removable && !r.hasOtherName(record.Thing, declared) {
			orphans = append(orphans, o)
		} else {
			staying = append(staying, record.Thing)
		}
	}
	return orphans, staying
}

// kindOf returns the kind that can remove a record's thing, or nil.
func (r *run) kindOf(record state.Prunable) *step.Kind {
	if i := slices.IndexFunc(r.Kinds, func(kind *step.Kind) bool { return kind.Name == record.Kind && kind.Prune != nil }); i >= 0 {
		return r.Kinds[i]
	}
	return nil
}

// orphanOf returns the task that removes a record's thing, unless that is to stay.
func (r *run) orphanOf(record state.Prunable, created bool) (orphan, bool) {
	kind := r.kindOf(record)
	impl := kind.Prune(step.Orphan{Thing: record.Thing, Created: created, Note: record.Note})
	if impl == nil {
		return orphan{}, false
	}
	return orphan{r.taskFor(record, &desired.Step{Kind: kind, Impl: impl, Timeout: pruneTimeout, Disruptive: record.Disruptive}), record}, true
}

// taskFor returns the task that runs removal in the name of the step that left a record.
func (r *run) taskFor(record state.Prunable, removal *desired.Step) *task {
	removal.Address, removal.Origin, removal.Sensitive = desired.Address(record.Address), "an earlier revision", record.Sensitive
	for _, t := range r.tasks {
		if slices.Contains(record.Notify, t.target) {
			removal.Notify = append(removal.Notify, t.Step)
		}
	}
	t := newTask(removal, len(r.tasks))
	t.footprint.Claims, t.target = []step.Thing{record.Thing}, record.Thing.String()
	return t
}

// hasOtherName reports whether thing is a path that is declared by way of other
// folders, as /lib/x is by /usr/lib/x.
func (r *run) hasOtherName(thing step.Thing, declared map[step.Thing]bool) bool {
	if thing.Type != step.PathThing {
		return false
	}
	folder, err := r.Host.FS.RealPath(path.Dir(thing.Name))
	if err != nil {
		return false
	}
	name := "/" + path.Base(thing.Name)
	for other := range declared {
		if other.Type == step.PathThing && strings.HasSuffix(other.Name, name) {
			if otherFolder, err := r.Host.FS.RealPath(path.Dir(other.Name)); err == nil && otherFolder == folder {
				return true
			}
		}
	}
	return false
}

// declaredBy returns all that steps claim, edit or make.
func declaredBy(steps []*desired.Step) map[step.Thing]bool {
	declared := make(map[step.Thing]bool, len(steps))
	for _, s := range steps {
		addDeclared(declared, step.FootprintOf(s.Impl))
	}
	return declared
}

// declared is declaredBy for the run's own steps, whose footprints are at hand.
func (r *run) declared() map[step.Thing]bool {
	declared := make(map[step.Thing]bool, len(r.tasks))
	for _, t := range r.tasks {
		addDeclared(declared, t.footprint)
	}
	return declared
}

func addDeclared(declared map[step.Thing]bool, footprint step.Footprint) {
	for _, things := range [][]step.Thing{footprint.Claims, footprint.Edits, footprint.Makes} {
		for _, thing := range things {
			declared[thing] = true
		}
	}
}
