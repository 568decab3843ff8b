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
	// Remove lets the run remove those that no step declares any more.
	Remove bool
	// Limit is the most that are removed at once.
	Limit int
	// Confirmed lifts the limit, and the hold on what a change of facts caused.
	Confirmed bool
	// StepsUnder compiles this run's revision for an earlier scope.
	StepsUnder func(scope string) ([]*desired.Step, error)
}

// A leftover is the task that removes a thing.
type leftover struct {
	*task
	record state.Prunable
}

func (l leftover) isDone() bool { return l.result == OK || l.result == Removed || l.result == Changed }

// prune removes, dependents and then the last declared first, what no step declares any more.
// It reports whether it removed anything.
func (r *run) prune(ctx context.Context) (bool, error) {
	declared := declaredBy(r.Steps)
	leftovers, done := r.leftovers(declared)
	remaining := r.remaining()
	leftovers = slices.DeleteFunc(leftovers, func(l leftover) bool {
		gone := r.isKept(ctx, l.record.Thing) || r.isGone(ctx, l)
		if gone {
			done = append(done, l.record.Thing)
		}
		return gone
	})
	for _, thing := range done {
		maps.DeleteFunc(remaining, func(_ string, record state.Prunable) bool { return record.Thing == thing })
	}
	r.hold(leftovers)
	holdGuards(leftovers, remaining)
	before := len(r.changes)
	for _, l := range leftovers {
		r.pruned = append(r.pruned, l.task)
		if user := userOf(l, remaining); user != "" && l.result != Held && !r.stopped {
			l.holdBack(user + " still needs it")
		}
		if r.remove(ctx, l); l.isDone() {
			delete(remaining, l.record.Address)
		}
	}
	// What had to stay may have been waiting for a removal that came after it.
	for _, l := range leftovers {
		if l.result == OK && len(r.changes) > before && !r.Plan && !r.stopped {
			l.result, l.warnings = "", nil
			r.remove(ctx, l)
		}
		if l.isDone() {
			done = append(done, l.record.Thing)
		}
	}
	err := r.ledger.Update(r.Pruning.Scope, nil, done)
	if err == nil {
		err = r.ledger.Sweep(declared)
	}
	return len(r.changes) > before, err
}

func (r *run) remove(ctx context.Context, l leftover) {
	if l.result != Held && !r.stopped && ctx.Err() == nil {
		r.announce(l.task)
		r.turn(ctx, l.task)
		r.stopped = l.result == Failed
	}
}

// stepAt lets a removal ask a step that stays.
func (r *run) stepAt(address string) step.Step {
	if i := slices.IndexFunc(r.Steps, func(s *desired.Step) bool { return string(s.Address) == address }); i >= 0 {
		return r.Steps[i].Impl
	}
	return nil
}

func (r *run) claimedBy(thing step.Thing) step.Step {
	if i := slices.IndexFunc(r.tasks, func(t *task) bool { return slices.Contains(t.claims, thing) }); i >= 0 {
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
		keeper, ok := t.Impl.(step.Keeper)
		return ok && keeper.Keeps(ctx, r.Host, thing)
	})
}

// isGone reports whether there is nothing left to remove, and so nothing to
// hold or to count against the limit. What warns that it stays may only be
// waiting for the removals before it.
func (r *run) isGone(ctx context.Context, l leftover) bool {
	ctx, cancel := context.WithTimeout(ctx, pruneTimeout)
	defer cancel()
	r.current = l.task
	change, err := l.Impl.Check(ctx, r.Host, step.Turn{Memo: r.Store.Memo(l.Kind.Name)})
	gone := err == nil && change.Action == "" && l.warnings == nil
	l.warnings = nil
	return gone
}

// leftovers returns the tasks that remove things, and the things that just stay.
func (r *run) leftovers(declared map[step.Thing]bool) (leftovers []leftover, staying []step.Thing) {
	for _, record := range dependentsFirst(r.ledger.Prunables()) {
		if declared[record.Thing] || record.Kept || r.kindOf(record) == nil { // a newer version may know the kind
			continue
		}
		if l, removable := r.leftoverOf(record, r.ledger.Created(record.Thing)); removable && !r.hasOtherName(record.Thing, declared) {
			leftovers = append(leftovers, l)
		} else {
			staying = append(staying, record.Thing)
		}
	}
	return leftovers, staying
}

// kindOf returns the kind that can remove a record's thing, or nil.
func (r *run) kindOf(record state.Prunable) *step.Kind {
	if i := slices.IndexFunc(r.Kinds, func(kind *step.Kind) bool { return kind.Name == record.Kind && kind.Prune != nil }); i >= 0 {
		return r.Kinds[i]
	}
	return nil
}

// leftoverOf returns the task that removes a record's thing, unless that is to stay.
func (r *run) leftoverOf(record state.Prunable, created bool) (leftover, bool) {
	kind := r.kindOf(record)
	impl := kind.Prune(step.Leftover{Thing: record.Thing, Created: created, Note: record.Note})
	if impl == nil {
		return leftover{}, false
	}
	removal := &desired.Step{
		Address: desired.Address(record.Address), Kind: kind, Origin: "an earlier revision",
		Impl: impl, Timeout: pruneTimeout, Sensitive: record.Sensitive,
	}
	for _, t := range r.tasks {
		if slices.Contains(record.Notify, t.target) {
			removal.Notify = append(removal.Notify, t.Step)
		}
	}
	t := newTask(removal, len(r.tasks))
	t.claims, t.target = []step.Thing{record.Thing}, record.Thing.String()
	return leftover{t, record}, true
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
		things := slices.Concat(claimsOf(s.Impl), editsOf(s.Impl))
		if maker, ok := s.Impl.(step.Maker); ok {
			things = append(things, maker.Makes()...)
		}
		for _, thing := range things {
			declared[thing] = true
		}
	}
	return declared
}
