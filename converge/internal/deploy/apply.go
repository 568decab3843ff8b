package deploy

import (
	"context"
	"fmt"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/exports"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/converge/internal/undo"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// applied is what Apply returns.
type applied struct {
	outcome engine.Outcome
	// changed says that a step has changed the host, or that a run before this one
	// that was cut short may have.
	changed bool
}

// apply is the Apply stage. It has the engine run the target's steps, with a journal if
// they may have to be taken back. An interruption is its error.
func (d *deployment) apply(ctx context.Context, t target) (applied, error) {
	if !t.compiles() {
		return applied{}, nil
	}
	revoked, err := d.revokeNewer(ctx, t.guarded.newer)
	if err != nil {
		return applied{outcome: revoked}, err
	}
	stored, taken := d.ledger.RollbackState(), t.record.Snapshot()
	pruning, err := d.pruning(ctx, t, stored)
	if err != nil {
		return applied{}, err
	}
	options := d.stepOptions(ctx, t.compiled, taken, stored)
	options.Only, options.Pruning, options.Definition = t.only, pruning, d.definitions(t.compiled.Tree)
	options.ListsAccess = rollback.ListsAccess
	if d.mode != Plan {
		options.Stop = d.interrupts.Check
	}
	if t.pinned {
		d.underPin(ctx, &options, t, stored)
	} else if d.mode == Enforce {
		if stored.CanUndo(taken) {
			options.Undoable, options.NeedsProbe = true, t.sourceAnswered
			options.Journal = d.undoer().Journal(stored)
		}
		d.watch(ctx, &options, t, stored)
	}
	keepRevoked(&options, stored.Ahead.Of(t.record.WithoutTrial().Snapshot()))
	options.RolledBack = stored.Summary.Targets
	d.admit(ctx, &options, t.compiled.Desired.Disruption)
	changedBefore := d.ledger.NeedsProbe()
	ctx, stopLooking := d.yieldToNewer(ctx, &options, taken)
	defer stopLooking()
	outcome := withRevoked(engine.Run(ctx, options), revoked)
	return applied{outcome: outcome, changed: changedBefore || outcome.Count(engine.Changed, engine.Removed) > 0}, outcome.Interruption
}

// stepOptions give the engine a revision's steps, and what the host's history says of it.
func (d *deployment) stepOptions(ctx context.Context, compiled runenv.Compiled, taken rollback.Revision, stored state.RollbackState) engine.Options {
	options := engineOptions(ctx, d.env, d.store, d.owner(), compiled, d.mode)
	options.Steps = compiled.Desired.Steps
	options.Proven, options.Restoring = taken == stored.Good, stored.Phase == rollback.Restoring
	options.Host.Fallback = options.Proven && stored.Rejected != (rollback.Rejection{})
	options.Host.Undoable = stored.CanUndo(taken) || stored.CanFallBack(taken)
	options.Host.Pinned = taken.ID == stored.Pin.Revision
	options.Host.Commit = d.store.Key().Digest(taken.ID, taken.Path, fmt.Sprintf("%q", d.env.Options.Vars))[:definitionLength]
	options.Host.Confirmed, options.Host.Started = d.env.Options.Prune, d.started
	options.Hold = d.holds(ctx, options.Host, taken, stored)
	return options
}

// holds says which steps are kept from running: by a pause, by a rollback, or by the
// daemon's back-off.
func (d *deployment) holds(ctx context.Context, host *step.Host, taken rollback.Revision, stored state.RollbackState) func(*desired.Step, []step.Thing) engine.Hold {
	return func(s *desired.Step, things []step.Thing) engine.Hold {
		why := d.interrupts.StepPaused(s)
		if why != "" {
			return engine.Hold{Reason: why, Paused: true}
		}
		if taken == stored.Good {
			why = undo.WhyHeld(ctx, host, stored.Held, s, things)
		}
		if why != "" {
			return engine.Hold{Reason: why, Instead: undo.DespiteHold(stored.Held, s, why)}
		}
		if stored.Phase == rollback.Restoring || taken.ID != d.memory.FailingRevision {
			return engine.Hold{}
		}
		failing := d.memory.Failing[string(s.Address)]
		if failing.Reason != "" && d.exports.Differs(exports.Used) {
			return engine.Hold{Failing: true} // a changed export may be the fix
		}
		return failing
	}
}
