package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

var errListWaits = errors.New("it may still give access that has ended, and cannot be changed apart from the rest of its revision")

// Revoke takes away the access that the steps have ended, and makes none of their other
// changes. The outcome has only what it changed, or could not.
func Revoke(ctx context.Context, options Options) Outcome {
	r := newRun(options)
	defer r.Host.InvalidateCache()
	r.Store.SyncFirst(r.Host.FS.Sync)
	err := r.checkWayIn()
	if err == nil {
		err = errors.Join(r.revokeEnded(ctx), r.revokeTheRest(ctx))
	}
	if err == nil {
		r.revokeInLists(ctx)
		if r.listsAreSettled(ctx) && r.Pruning.Remove {
			r.pruneAccess(ctx)
		}
	}
	for _, t := range r.tasks {
		t.excluded = t.result == ""
	}
	outcome := r.outcome(errors.Join(err, r.refusal, r.Host.FS.Sync()))
	outcome.Steps = slices.DeleteFunc(outcome.Steps, func(s StepReport) bool { return s.Result == OK })
	return outcome
}

// checkWayIn refuses to close the last account with a key, if those that take its place are new.
func (r *run) checkWayIn() error {
	var leaving []string
	for _, record := range slices.Backward(r.ledger.Accesses()) {
		if !hasLogin(record.Granted) {
			continue
		}
		if slices.ContainsFunc(r.byTarget[record.Thing.String()], r.declaresLogin) {
			return nil
		}
		leaving = append(leaving, record.Thing.Name)
	}
	if leaving == nil || !slices.ContainsFunc(r.tasks, r.declaresLogin) {
		return nil
	}
	return fmt.Errorf("access stays for %s, since none of the accounts that are to have a key has one yet", strings.Join(leaving, ", "))
}

// listsAreSettled fails each step that has yet to take something out of a list. It also counts
// a list that is yet to be made, which may be what replaces another.
func (r *run) listsAreSettled(ctx context.Context) bool {
	settled := true
	for _, t := range r.tasks {
		if t.hasRun() || !t.touchesAny(r.isList) || t.Kind.Revoke != nil || r.isHeld(t) {
			continue
		}
		change, err := r.inspect(ctx, t, t.Timeout)
		settled = settled && err == nil && change.Action == ""
		if t.result == "" && err == nil && change.Action != "" && change.Action != step.Create {
			t.result, t.err = Failed, errListWaits
		}
	}
	return settled
}

// pruneAccess removes the lists, and other things that give access, which no step declares any
// more. Their records stay for a whole run to clear.
func (r *run) pruneAccess(ctx context.Context) {
	orphans, _ := r.orphans(r.declared())
	orphans = slices.DeleteFunc(orphans, func(o orphan) bool {
		givesAccess := o.Kind.Rollback.Policy == step.GrantsAccess || o.touchesAny(r.isList)
		return !givesAccess || o.Kind.Revoke != nil || r.isKept(ctx, o.record.Thing) || r.isGone(ctx, o)
	})
	r.hold(orphans)
	for _, o := range orphans {
		r.pruned = append(r.pruned, o.task)
		r.remove(ctx, o)
	}
}
