package deploy

import (
	"context"
	"errors"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// pruning says whether the run may remove what the target no longer declares.
func (d *deployment) pruning(ctx context.Context, t target, stored state.RollbackState) (*engine.Pruning, error) {
	if identity := d.source.Identity(); identity.Owner == state.Configured && identity.Source != "" {
		if err := d.ledger.TakeOver(state.Owner(identity.Source)); err != nil {
			return nil, err
		}
	}
	flags := d.env.Options
	// A rollback is finished whatever has become of the source since.
	upToDate := t.sourceAnswered && len(t.errors) == 0 || stored.Phase == rollback.Restoring
	return &engine.Pruning{
		Scope:      d.storedScope(),
		Reads:      t.compiled.Desired.Inputs.HasRead,
		Remove:     upToDate && !d.isByHand(),
		Revoke:     !d.isByHand(),
		Limit:      t.compiled.Desired.PruneLimit,
		Confirmed:  flags.Prune,
		Withheld:   t.guarded.reasons(),
		Postponed:  t.guarded.postponed,
		StepsUnder: func(saved string) ([]*desired.Step, error) { return stepsUnder(ctx, d.env, t.compiled.Tree, saved) },
	}, nil
}

// isByHand reports whether a variable or another ref makes a config that nobody pushed for this
// host, and that the operator has not confirmed.
func (d *deployment) isByHand() bool {
	return (len(d.env.Options.Vars) > 0 || d.source.OtherRef()) && !d.env.Options.Prune
}

// storedScope returns this run's facts and scope as the ledger keeps them.
func (d *deployment) storedScope() state.Scope {
	scope := d.compiler.Scope()
	return state.Scope{Text: runenv.ScopeText(scope), Digest: d.store.Key().Digest(runenv.StableScopeText(scope))}
}

// stepsUnder compiles a tree for a scope that an earlier run has saved.
func stepsUnder(ctx context.Context, env *runenv.Env, tree runenv.Tree, scope string) ([]*desired.Step, error) {
	saved, err := hieradata.ParseFacts("scope.json", []byte(scope))
	if err != nil {
		return nil, err
	}
	compiled := env.Compile(ctx, tree, runenv.SavedScope(saved, nil), runenv.ToRun)
	if compiled.Desired == nil {
		return nil, errors.New(runenv.FirstError(compiled.Diagnostics))
	}
	return compiled.Desired.Steps, nil
}
