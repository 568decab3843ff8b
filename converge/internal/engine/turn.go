package engine

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A step may have to mend once what a later step did. Needing to do so again
// means that the two undo each other.
const maxRepairs = 2

// turn gives one step its turn in a pass, and records how that went.
func (r *run) turn(ctx context.Context, t *task) {
	if t.blocked() || t.result == Pending {
		return
	}
	for _, needed := range t.DependsOn {
		if dependency := r.byStep[needed]; dependency.blocked() {
			_ = r.define(ctx, t) // so that identical steps after it keep their numbers
			t.skip(dependency)
			return
		}
	}
	turn := step.Turn{Applied: t.applied && !r.Plan, Memo: r.Store.Memo(t.Kind.Name)}
	turn.Causes, turn.Notified = r.refreshDue(t)
	if r.Plan && t.result != "" && !turn.Notified {
		return // a plan has changed nothing, so a second look would see the same
	}
	if t.result == "" {
		t.result = OK
	}
	started := time.Now()
	err := r.withRetries(ctx, t, turn)
	t.duration += time.Since(started)
	switch {
	case err == nil:
	case r.Plan && len(r.changes) > 0 && errors.Is(err, step.ErrMissing):
		t.result, t.err = Pending, err
	default:
		t.result, t.err = Failed, err
	}
}

func (r *run) withRetries(ctx context.Context, t *task, turn step.Turn) error {
	for try := 0; ; try++ {
		limited, cancel := context.WithTimeoutCause(ctx, t.Timeout, timeoutError(t.Timeout))
		err := r.attempt(limited, t, turn)
		cancel()
		if err == nil || r.Plan || try == t.Retries || ctx.Err() != nil {
			return err
		}
		t.warn(fmt.Sprintf("try %d of %d failed: %v", try+1, t.Retries+1, err))
		select {
		case <-ctx.Done():
			return err
		case <-time.After(t.RetryDelay):
			r.Host.Forget()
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
	if err := r.doChore(ctx, t.Kind); err != nil {
		return err
	}
	if err := r.define(ctx, t); err != nil {
		return err
	}
	turn.Digest = t.digest
	change, err := t.Impl.Check(ctx, r.Host, turn)
	if err != nil {
		if since := addresses(r.changes[t.seen:], t); turn.Applied && since != "" {
			return fmt.Errorf("%w (since it ran, these changed the host: %s)", err, since)
		}
		return err
	}
	if change.Action != "" {
		if !turn.Notified && t.repairs == maxRepairs {
			return undone(addresses(r.changes[t.seen:], t))
		}
		if err := r.apply(ctx, t, turn, change); err != nil {
			return err
		}
	}
	if turn.Notified || change.Fresh {
		t.heldBy = nil
		return r.Store.Refreshed(t.target)
	}
	return nil
}

func undone(suspects string) error {
	if suspects == "" {
		return errors.New("something outside this run keeps undoing this step")
	}
	return errors.New("this step and " + suspects + " keep undoing each other; make them agree, or remove one")
}

func (r *run) apply(ctx context.Context, t *task, turn step.Turn, change step.Change) error {
	t.note(change, r.Patches)
	if err := r.Store.Begin(r.intent(t, change)); err != nil {
		return err
	}
	if !r.Plan {
		err := change.Apply(ctx)
		r.Host.Forget()
		if err == nil {
			err = r.confirm(ctx, t, turn)
		}
		if err != nil {
			return err
		}
	}
	r.changes = append(r.changes, t)
	t.result, t.applied, t.seen = Changed, true, len(r.changes)
	if change.Action == step.Remove {
		t.result = Removed
	}
	if turn.Notified {
		t.refreshed = true
	} else {
		t.repairs++
	}
	return nil
}

// confirm checks that an Apply reached what it was meant to.
func (r *run) confirm(ctx context.Context, t *task, turn step.Turn) error {
	left, err := t.Impl.Check(ctx, r.Host, step.Turn{Digest: turn.Digest, Applied: true, Memo: turn.Memo})
	if err != nil || left.Action == "" {
		return err
	}
	fields := make([]string, len(left.Diffs))
	for i, diff := range left.Diffs {
		fields[i] = diff.Field
	}
	return errors.New("the change did not take; still different: " + strings.Join(fields, ", "))
}

func (r *run) intent(t *task, change step.Change) state.Intent {
	intent := state.Intent{Things: t.claims}
	for _, other := range r.tasks {
		if r.notifies(t, other) {
			intent.Notify = append(intent.Notify, other.target)
		}
	}
	for _, kind := range r.Kinds {
		if kind.Chore != nil && t.claimsAny(kind.Chore.OwedBy) {
			intent.Chores = append(intent.Chores, kind.Name)
		}
	}
	if change.Action == step.Create {
		intent.Creator = &state.Creator{Declarer: r.Declarer, Kind: t.Kind.Name, Address: string(t.Address)}
	}
	return intent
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

const choreTimeout = 5 * time.Minute

func (r *run) doChore(ctx context.Context, kind *step.Kind) error {
	if kind.Chore == nil || r.Plan || !r.Store.ChoreOwed(kind.Name) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, choreTimeout)
	defer cancel()
	defer r.Host.Forget()
	if err := kind.Chore.Do(ctx, r.Host); err != nil {
		return err
	}
	return r.Store.ChoreDone(kind.Name)
}
