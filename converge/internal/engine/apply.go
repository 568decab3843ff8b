package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const disownTimeout = 5 * time.Second

// apply stores the refreshes and triggers that a change calls for, and then makes it.
func (r *run) apply(ctx context.Context, t *task, turn step.Turn, change step.Change) error {
	t.note(change, r.Patches)
	if err := t.forbids(change); err != nil {
		return err
	}
	if r.Journal != nil {
		r.Journal.AmendOnly = r.repairsDrift(t)
	}
	withdraw, err := r.Store.Begin(r.intent(t, change))
	if err == nil && !r.Plan {
		err = r.applyAndVerify(ctx, t, turn, change)
	}
	if errors.Is(err, step.ErrUntouched) && !t.batched {
		return errors.Join(err, withdraw())
	}
	if err != nil {
		return errors.Join(err, r.disown(ctx, t))
	}
	return r.changed(t, turn, change.Action)
}

// disown takes back the record that the agent created t's thing, if a failed try
// has left it missing. Whoever makes it later, it must not be pruned as ours.
func (r *run) disown(ctx context.Context, t *task) error {
	if t.action != step.Create || r.Plan {
		return nil
	}
	// The step's own time may be what ran out.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), disownTimeout)
	defer cancel()
	if left, err := t.Impl.Check(ctx, r.Host, step.Turn{Address: string(t.Address), Memo: r.Store.Memo(t.Kind.Name)}); err == nil && left.Action == step.Create {
		return r.ledger.Gone(t.footprint.Claims...)
	}
	return nil
}

func (r *run) applyWithSync(ctx context.Context, t *task, change step.Change) error {
	if t.Kind.DefersSync && !r.Undoable && change.Action != step.Remove {
		return r.Host.FS.WithDeferredSync(func() error { return change.Apply(ctx) })
	}
	if err := r.Host.FS.Sync(); err != nil {
		return err
	}
	return change.Apply(ctx)
}

// applyAndVerify makes a change, and checks that it took.
func (r *run) applyAndVerify(ctx context.Context, t *task, turn step.Turn, change step.Change) error {
	r.working(t, true)
	defer r.working(t, false)
	ctx = t.withPatience(ctx, changePatience)
	batched, err := r.batch(ctx, t)
	if batched && err == nil {
		// Whatever came of the batch, this step's own check says what is left.
		change, err = r.check(ctx, t, turn)
	}
	if err == nil {
		change, err = r.joinEdits(ctx, t, change)
	}
	if err == nil && change.Action != "" {
		err = r.applyWithSync(ctx, t, r.groupWrites(ctx, t, change))
		r.Host.InvalidateCache()
	}
	if err != nil {
		return err
	}
	left, err := r.check(ctx, t, step.Turn{Address: turn.Address, Digest: turn.Digest, Applied: true, Settled: true, Memo: turn.Memo})
	if err != nil || left.Action == "" {
		return err
	}
	fields := make([]string, len(left.Diffs))
	for i, diff := range left.Diffs {
		fields[i] = diff.Field
	}
	return errors.New("the change did not take; still different: " + strings.Join(fields, ", "))
}

// changed records that t has changed the host.
func (r *run) changed(t *task, turn step.Turn, action step.Action) error {
	r.changes = append(r.changes, t)
	t.result, t.applied, t.seen = Changed, true, len(r.changes)
	if turn.Notified {
		t.refreshed = true
	} else {
		t.repairs++
	}
	if action != step.Remove {
		return nil
	}
	t.result = Removed
	return r.ledger.Gone(t.footprint.Claims...)
}

func (r *run) intent(t *task, change step.Change) state.Intent {
	intent := state.Intent{Causes: t.touches(), Owner: r.Owner}
	for _, other := range r.listeners(t) {
		seen := other.watched(change.Touches)
		intent.Causes = append(intent.Causes, seen...)
		if len(seen) > 0 || r.notifies(t, other) {
			intent.Notify = append(intent.Notify, other.target)
		}
	}
	for _, kind := range r.Kinds {
		if kind.Trigger != nil && (t.touchesAny(kind.Trigger.TriggeredBy) || slices.ContainsFunc(change.Touches, kind.Trigger.TriggeredBy)) {
			intent.Triggers = append(intent.Triggers, kind.Name)
		}
	}
	if change.Action == step.Create {
		intent.Creates = t.footprint.Claims
	}
	if record, ok := r.prunable(t); ok {
		intent.Prunable, intent.Scope = &record, r.scope()
	}
	if t.grantor != nil && r.tracksGrants(t) {
		intent.Access, intent.Scope = new(r.withGrants(t.grantor, change.Action == step.Create)), r.scope()
	}
	if r.Undoable && !r.repairsDrift(t) {
		intent.Change, intent.NeedsProbe = t.record(change), r.NeedsProbe
		intent.Change.OnProbation = r.InFallback != nil
	}
	return intent
}
