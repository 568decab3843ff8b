package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Access ends apart from the passes, so that no step can stand in its way. What the config
// has stopped granting is revoked before them. After them comes what a step denies that
// did not converge, and a second try of what has failed.

const revokeTimeout = 2 * time.Minute

// revokeEnded stores which grants the revision has ended, and revokes all that are owed.
func (r *run) revokeEnded(ctx context.Context) error {
	if r.Pruning == nil || r.Only != nil {
		return nil
	}
	records := slices.DeleteFunc(r.ledger.Accesses(), func(record state.Access) bool {
		return r.revokingKind(record) == nil // a newer version may know it
	})
	var err error
	// The good revision says nothing against what a newer one has granted or ended.
	if r.Pruning.Revoke && !r.Host.Fallback {
		records = r.endGrants(records)
		err = r.ledger.SaveAccess(r.scope(), records...)
	}
	for _, record := range records {
		if record.IsOwed() {
			err = errors.Join(err, r.revoke(ctx, record))
		}
	}
	return err
}

// endGrants returns the records with all that the config no longer declares as ending,
// unless that looks like an accident.
func (r *run) endGrants(records []state.Access) []state.Access {
	isOrphan := func(record state.Access) bool { return r.byTarget[record.Thing.String()] == nil && !record.Dropped }
	held := r.holdRevocations(slices.DeleteFunc(slices.Clone(records), func(record state.Access) bool { return !isOrphan(record) }))
	for i, record := range records {
		switch claimants := r.byTarget[record.Thing.String()]; {
		case claimants != nil:
			records[i] = r.endUndeclared(record, claimants[0])
		case held[record.Thing] != "":
			r.revocationOf(record).markHeld(stillHasAccess(record.Thing, errors.New(held[record.Thing])).Error())
		default:
			records[i].Granted, records[i].Ending, records[i].Dropped = nil, slices.Concat(record.Granted, record.Ending), true
		}
	}
	return records
}

// revokeTheRest comes after the passes.
func (r *run) revokeTheRest(ctx context.Context) (err error) {
	for _, failed := range r.revocations {
		if record := r.ledger.Access(failed.footprint.Claims[0]); failed.result == Failed && record.IsOwed() && !r.Plan {
			err = errors.Join(err, r.revoke(ctx, record))
		}
	}
	for _, t := range r.tasks {
		if t.Kind.Revoke == nil || t.excluded || t.hasRun() || r.isHeld(t) && !t.hold.Failing {
			continue
		}
		if !slices.ContainsFunc(r.revocations, func(done *task) bool { return done.target == t.target }) {
			err = errors.Join(err, r.revoke(ctx, state.Access{Prunable: r.recordOf(t)}))
		}
	}
	return err
}

// revoke gives a revocation its turn. It is never backed off, and no rollback holds it. An
// error is the state's.
func (r *run) revoke(ctx context.Context, record state.Access) error {
	if r.interrupted(ctx) {
		return nil
	}
	t := r.revocationOf(record)
	if r.isHeld(t) && t.hold.Paused {
		t.markHeld(stillHasAccess(record.Thing, errors.New(t.hold.Reason)).Error())
		return nil
	}
	r.announce(t)
	started := time.Now()
	err := r.attemptRevocation(ctx, t, record)
	t.duration += time.Since(started)
	switch unreachable := errors.Is(err, step.ErrUnreachable); {
	case unreachable && (r.Pruning == nil || !r.Pruning.Confirmed):
		t.markHeld(fmt.Sprintf(`the access of %s is not revoked yet: %v; if it is gone for good, use "run --once --prune"`, record.Thing, err))
		return nil
	case errors.Is(err, errNoOtherLogin):
		t.markHeld(stillHasAccess(record.Thing, err).Error())
		return nil
	case err != nil && !unreachable:
		t.result, t.err = Failed, stillHasAccess(record.Thing, err)
		return nil
	case !record.IsOwed():
		return nil
	}
	settled := r.ledger.Access(record.Thing)
	settled.Thing, settled.Ending = record.Thing, nil
	// Declaring a step again brings back its grants, but no session. So only what goes with
	// pruning waits for an upload to settle.
	if !isPruned(record) || r.Pruning.Postponed == "" {
		settled.Kept, settled.Dropped = settled.Kept || record.Dropped, false
	}
	return r.ledger.SaveAccess(r.scope(), settled)
}

func isPruned(record state.Access) bool {
	return record.Dropped && !record.Kept && !record.PreventDestroy
}

func (r *run) attemptRevocation(ctx context.Context, t *task, record state.Access) error {
	ctx, cancel := context.WithTimeoutCause(ctx, t.Timeout, errors.New("timed out after "+t.Timeout.String()))
	defer cancel()
	t.result, t.err = OK, nil
	turn := step.Turn{Address: string(t.Address), Memo: r.Store.Memo(t.Kind.Name)}
	change, err := r.check(ctx, t, turn)
	if err != nil || change.Action == "" {
		return err
	}
	if !record.IsOwed() && r.wouldLeaveNoLogin(t.grantor) {
		return errNoOtherLogin
	}
	return r.apply(ctx, t, turn, change)
}

func stillHasAccess(thing step.Thing, cause error) error {
	return fmt.Errorf("%s still has access: %w", thing, cause)
}

func (r *run) revokingKind(record state.Access) *step.Kind {
	if i := slices.IndexFunc(r.Kinds, func(kind *step.Kind) bool { return kind.Name == record.Kind && kind.Revoke != nil }); i >= 0 {
		return r.Kinds[i]
	}
	return nil
}

// revocationOf returns the run's one task that revokes for a record's thing.
func (r *run) revocationOf(record state.Access) *task {
	target := record.Thing.String()
	if i := slices.IndexFunc(r.revocations, func(t *task) bool { return t.target == target }); i >= 0 {
		return r.revocations[i]
	}
	revocation := step.Revocation{
		Thing: record.Thing, Grants: record.Ending,
		Dropped: record.Dropped, Pruned: isPruned(record) && r.Pruning.Postponed == "",
	}
	var declaring *task
	// What a revision that was rolled back has ended, the good one's step has no say in.
	if claimants := r.byTarget[target]; claimants != nil && (!r.Host.Fallback || !record.IsOwed()) {
		declaring, revocation.Step = claimants[0], claimants[0].enforced()
	}
	kind := r.revokingKind(record)
	t := r.taskFor(record.Prunable, &desired.Step{Kind: kind, Impl: kind.Revoke(revocation), Timeout: revokeTimeout})
	t.grantor = declaring
	r.revocations = append(r.revocations, t)
	return t
}

// withRevocations returns tasks so that each thing is reported once: a revocation shows as
// part of the step, or the removal, that has its thing.
func (r *run) withRevocations(tasks []*task) []*task {
	for _, revocation := range r.revocations {
		if i := slices.IndexFunc(tasks, func(t *task) bool { return t.target == revocation.target }); i >= 0 {
			tasks[i].absorb(revocation)
		} else if revocation.result != OK || revocation.warnings != nil {
			tasks = append(tasks, revocation)
		}
	}
	return tasks
}

func (t *task) absorb(revocation *task) {
	t.action, t.duration = cmp.Or(t.action, revocation.action), t.duration+revocation.duration
	own := slices.DeleteFunc(t.changes, func(change FieldChange) bool { // a plan sees these twice
		return slices.ContainsFunc(revocation.changes, func(made FieldChange) bool { return made.Field == change.Field && made.To == change.To })
	})
	t.changes = slices.Concat(revocation.changes, own)
	for _, warning := range revocation.warnings {
		t.warn(warning)
	}
	switch {
	case revocation.result == OK, t.result == Removed:
	case revocation.result == Changed && t.result == Failed:
		t.warn("the access that it no longer grants is revoked all the same")
	case revocation.result == Changed && t.err != nil:
		t.warn("only access is revoked, and the rest waits: " + t.err.Error())
		t.result, t.err = Changed, nil
	case t.result != Failed || strings.Contains(revocation.err.Error(), t.err.Error()):
		t.result, t.err = revocation.result, revocation.err
	default:
		t.err = errors.Join(revocation.err, t.err)
	}
}
