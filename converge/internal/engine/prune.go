package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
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
	StepsUnder func(scope string) ([]*config.Step, error)
}

// A leftover is the task that removes a thing.
type leftover struct {
	*task
	record state.Prunable
}

// prunable returns the record that t's thing is to have, if any.
func (r *run) prunable(t *task) (state.Prunable, bool) {
	if r.Pruning == nil || !t.Prune || len(t.claims) == 0 || r.staysByAnother(t) {
		return state.Prunable{}, false
	}
	record := state.Prunable{
		Thing: t.claims[0], Kind: t.Kind.Name, Address: string(t.Address), Position: t.position,
		PreventDestroy: t.PreventDestroy, Sensitive: t.Sensitive,
	}
	if noter, ok := t.Impl.(step.Noter); ok {
		record.Note = noter.Note(r.Host)
	}
	for _, other := range t.Notify {
		record.Notify = append(record.Notify, r.byStep[other].target)
	}
	return record, true
}

// withdrawPrunes comes before anything else, so that prune = false and
// prevent_destroy hold even if this run gets no further.
func (r *run) withdrawPrunes() error {
	if r.Pruning == nil {
		return nil
	}
	stored := map[step.Thing]bool{}
	for _, record := range r.ledger.Prunables() {
		stored[record.Thing] = true
	}
	return r.storePrunables(func(t *task) bool { return stored[t.claims[0]] && (!t.Prune || t.PreventDestroy) })
}

// recordPrunes notes the things of the steps that converged.
func (r *run) recordPrunes() error {
	if r.Pruning == nil {
		return nil
	}
	return r.storePrunables(func(t *task) bool { return t.Prune && (t.result == OK || t.applied) })
}

func (r *run) storePrunables(chosen func(*task) bool) error {
	var keep []state.Prunable
	var drop []step.Thing
	for _, t := range r.tasks {
		if len(t.claims) == 0 || !chosen(t) {
			continue
		}
		if record, ok := r.prunable(t); ok {
			keep = append(keep, record)
		} else {
			drop = append(drop, t.claims[0])
		}
	}
	return r.ledger.Update(r.Pruning.Scope, keep, drop)
}

// staysByAnother reports whether a second step claims the thing and does not say prune.
func (r *run) staysByAnother(t *task) bool {
	return slices.ContainsFunc(r.byTarget[t.target], func(twin *task) bool { return !twin.Prune })
}

// prune removes, last declared first, what no step declares any more. It
// reports whether it removed anything.
func (r *run) prune(ctx context.Context) (bool, error) {
	declared := declaredBy(r.Steps)
	leftovers, done := r.leftovers(declared)
	r.hold(leftovers)
	before := len(r.changes)
	for _, l := range leftovers {
		r.pruned = append(r.pruned, l.task)
		if l.result == Held || r.stopped || ctx.Err() != nil {
			continue
		}
		r.announce(l.task)
		if r.turn(ctx, l.task); l.result == Failed {
			r.stopped = true
		} else if l.result != Pending {
			done = append(done, l.record.Thing)
		}
	}
	err := r.ledger.Update(r.Pruning.Scope, nil, done)
	if err == nil {
		err = r.ledger.Sweep(declared)
	}
	return len(r.changes) > before, err
}

// leftovers returns the tasks that remove things, and the things that just stay.
func (r *run) leftovers(declared map[step.Thing]bool) (leftovers []leftover, staying []step.Thing) {
	for _, record := range r.ledger.Prunables() {
		i := slices.IndexFunc(r.Kinds, func(kind *step.Kind) bool { return kind.Name == record.Kind && kind.Prune != nil })
		if declared[record.Thing] || i < 0 { // a newer version may know the kind
			continue
		}
		impl := r.Kinds[i].Prune(step.Leftover{Thing: record.Thing, Created: r.ledger.Created(record.Thing), Note: record.Note})
		if impl == nil {
			staying = append(staying, record.Thing)
			continue
		}
		removal := &config.Step{
			Address: config.Address(record.Address), Kind: r.Kinds[i], Origin: "an earlier revision",
			Impl: impl, Timeout: pruneTimeout, Sensitive: record.Sensitive,
		}
		for _, t := range r.tasks {
			if slices.Contains(record.Notify, t.target) {
				removal.Notify = append(removal.Notify, t.Step)
			}
		}
		t := newTask(removal, len(r.tasks))
		t.claims, t.target = []step.Thing{record.Thing}, record.Thing.String()
		leftovers = append(leftovers, leftover{t, record})
	}
	return leftovers, staying
}

// hold keeps back the removals that look like an accident.
func (r *run) hold(leftovers []leftover) {
	const confirm = `; to remove it, use "run --once --prune", or declare it with absent = true`
	under := map[string]func(step.Thing) string{}
	var free []leftover
	for _, l := range leftovers {
		if under[l.record.Scope] == nil {
			under[l.record.Scope] = r.doubtsUnder(l.record.Scope)
		}
		if l.record.PreventDestroy {
			l.holdBack("it has prevent_destroy; to remove it, declare it for one run with prevent_destroy = false")
		} else if user := r.neededBy(l.record.Thing); user != nil {
			l.holdBack(string(user.Address) + " still needs it")
		} else if doubt := under[l.record.Scope](l.record.Thing); doubt != "" {
			l.holdBack(doubt + confirm)
		} else {
			free = append(free, l)
		}
	}
	if len(free) > r.Pruning.Limit && !r.Pruning.Confirmed {
		for _, l := range free {
			l.holdBack(fmt.Sprintf("%d removals at once are more than hpt::prune_limit, %d%s", len(free), r.Pruning.Limit, confirm))
		}
	}
}

// doubtsUnder returns a judge of whether it was the facts that dropped a thing,
// and not the revision.
func (r *run) doubtsUnder(digest string) func(step.Thing) string {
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
		if needer, ok := t.Impl.(step.Needer); ok && slices.Contains(needer.Needs(), thing) {
			return t
		}
	}
	return nil
}

// declaredBy returns all that steps claim, edit or make.
func declaredBy(steps []*config.Step) map[step.Thing]bool {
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
