package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A step may have to mend once what a later step did. Needing to do so again
// means that the two undo each other.
const maxRepairs = 2

// turn gives one step its turn in a pass, and records how that went.
func (r *run) turn(ctx context.Context, t *task) {
	if t.Kind.HealthCheck {
		r.awaitInPlace(ctx, t)
		return
	}
	if t.blocked() || t.result == Pending || t.result == Held || t.wait != nil && !t.isLast || r.interrupted(ctx) {
		return
	}
	dependencies := r.dependencies(t)
	if i := slices.IndexFunc(dependencies, (*task).blocked); i >= 0 || t.excluded || r.isHeld(t) {
		_ = r.define(ctx, t) // so that identical steps after it keep their numbers
		if !t.excluded && !r.markIfHeld(t) {
			t.skip(dependencies[i])
		}
		return
	}
	if r.waitsForBarrier(t) {
		_ = r.define(ctx, t)
		if t.result == "" {
			r.skipBehindBarrier(t)
		}
		return
	}
	turn := step.Turn{Address: string(t.Address), Applied: t.applied && !r.Plan, Memo: r.Store.Memo(t.Kind.Name)}
	turn.Settled = turn.Applied && (t.seen == len(r.changes) || t.repairs == maxRepairs)
	turn.Causes, turn.Notified = r.refreshDue(t)
	turn.Last, t.behind = t.isLast, r.prerequisite(t)
	if r.Plan && t.result != "" && !turn.Notified {
		return // a plan has changed nothing, so a second look would see the same
	}
	if t.result == "" {
		t.result = OK
	}
	if r.Plan && !turn.Notified && slices.ContainsFunc(r.byTarget[t.target], func(claimant *task) bool { return claimant.applied }) {
		return // another step has planned the same change
	}
	started := time.Now()
	r.admitted = nil
	err := r.withRetries(ctx, t, turn)
	t.duration += time.Since(started)
	switch {
	case err == nil:
	case r.Plan && len(r.changes) > 0 && errors.Is(err, step.ErrMissing):
		t.result, t.err = Pending, notYet(err)
	case errors.Is(err, errBehindBarrier), errors.Is(err, step.ErrMissing) && !r.Restoring && r.barrierBefore(t) != nil:
		r.skipBehindBarrier(t)
	case errors.Is(err, step.ErrMissing) && r.heldSupplier(t) != nil:
		t.markHeld(fmt.Sprintf("it needs %s, which is held", r.heldSupplier(t).Address))
	default:
		t.result, t.err = Failed, err
	}
}

// notYet drops the advice of a step.Missing, which the config may be following already.
func notYet(err error) error {
	missing, ok := errors.AsType[*step.MissingError](err)
	if !ok {
		return err
	}
	return fmt.Errorf("%s %w yet; an earlier change may provide it", missing.What, step.ErrMissing)
}

func (r *run) dependencies(t *task) []*task {
	tasks := make([]*task, len(t.DependsOn))
	for i, needed := range t.DependsOn {
		tasks[i] = r.byStep[needed]
	}
	return tasks
}

func (r *run) withRetries(ctx context.Context, t *task, turn step.Turn) error {
	for try := 0; ; try++ {
		limited := withStepTimeout(ctx, t.Timeout)
		err := r.attempt(limited, t, turn)
		limited.finish()
		if err == nil || r.Plan || try == t.Retries || errors.Is(err, errBehindBarrier) || r.interrupted(ctx) {
			return err
		}
		t.warn(fmt.Sprintf("try %d of %d failed: %v", try+1, t.Retries+1, err))
		if !r.wait(ctx, t.RetryDelay) {
			return err
		}
	}
}

type timeoutError time.Duration

func (e timeoutError) Error() string {
	return "timed out after " + time.Duration(e).String() + "; raise the step's timeout if it needs longer"
}

func (timeoutError) Unwrap() error { return context.DeadlineExceeded }

// attempt checks a step, applies what that found, and checks again.
func (r *run) attempt(ctx context.Context, t *task, turn step.Turn) error {
	if err := r.runTrigger(ctx, t.Kind); err != nil {
		return err
	}
	if err := r.define(ctx, t); err != nil {
		return err
	}
	if preparer, ok := t.Impl.(step.Preparer); ok && !r.Plan {
		if err := preparer.Prepare(ctx, r.Host, turn.Memo); err != nil {
			return err
		}
	}
	turn.Digest = t.digest
	change, err := r.check(ctx, t, turn)
	if err != nil && r.mayPassLater(t, err) {
		return nil
	}
	if err != nil {
		if since := addresses(r.changes[t.seen:], t); turn.Applied && since != "" {
			return fmt.Errorf("%w (since it ran, these changed the host: %s)", err, since)
		}
		return err
	}
	r.noteCrash(t, change.Crash)
	if change.Action != "" {
		if r.changeWaits(t, turn, change) {
			return errBehindBarrier
		}
		if held, err := r.holdBack(t, turn, change); held {
			return err
		}
		if !turn.Notified && t.repairs == maxRepairs {
			return conflictError(addresses(r.changes[t.seen:], t))
		}
		if err := r.apply(ctx, t, turn, change); err != nil {
			return err
		}
	} else if t.batched && !t.applied {
		if err := r.changed(t, turn, t.action); err != nil {
			return err
		}
	}
	if change.Action == "" && change.Record != nil && !r.Plan {
		if err := change.Record(); err != nil {
			return err
		}
	}
	if change.Held != "" {
		t.markHeld(change.Held)
	}
	if turn.Notified || change.Fresh {
		t.heldBy = nil
		return r.Store.Refreshed(t.target)
	}
	return nil
}

func conflictError(suspects string) error {
	if suspects == "" {
		return errors.New("something outside this run keeps undoing this step")
	}
	return errors.New("this step and " + suspects + " keep undoing each other; make them agree, or remove one")
}

// check goes by all of a step's attributes only to create its thing. After
// that, those in ignore_changes no longer count.
func (r *run) check(ctx context.Context, t *task, turn step.Turn) (step.Change, error) {
	ctx, turn.Sensitive = t.withPatience(ctx, guardPatience), t.Sensitive
	if t.hold.Instead != nil {
		return t.hold.Instead.Check(ctx, r.Host, turn)
	}
	if t.Lenient != nil {
		// What it misses may be the thing itself, which it cannot create without the ignored attributes.
		if change, err := t.Lenient.Check(ctx, r.Host, turn); !errors.Is(err, step.ErrMissing) && (err != nil || change.Action != step.Create) {
			return change, err
		}
	}
	return t.Impl.Check(ctx, r.Host, turn)
}

// define gives a step that remembers its definition the digest to go by.
func (r *run) define(ctx context.Context, t *task) error {
	definer, ok := t.Impl.(step.Definer)
	if !ok || t.digest != "" {
		return nil
	}
	parts, err := definer.Definition(ctx, r.Host)
	if err != nil {
		return err
	}
	definition := t.Kind.Name + r.Store.Key().Digest(parts...)
	r.definitions[definition]++
	t.digest = r.Store.Key().Digest(definition, strconv.Itoa(r.definitions[definition]))
	return nil
}

const triggerTimeout = 5 * time.Minute

func (r *run) runTrigger(ctx context.Context, kind *step.Kind) error {
	if kind.Trigger == nil || r.Plan || !r.Store.TriggerPending(kind.Name) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, triggerTimeout)
	defer cancel()
	defer r.Host.InvalidateCache()
	if err := kind.Trigger.Do(ctx, r.Host); err != nil {
		return err
	}
	return r.Store.TriggerDone(kind.Name)
}
