package converge

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// pruning returns nil for local files, whose things are never pruned.
func (p *pipeline) pruning(ctx context.Context, want *compiledTree) (*engine.Pruning, error) {
	if want.declarer == state.Applied {
		return nil, nil //nolint:nilnil // documented above
	}
	if want.declarer == state.Configured && want.source != "" {
		if err := p.store.Ledger(state.Configured).TakeOver(state.Declarer(want.source)); err != nil {
			return nil, err
		}
	}
	// A variable or another ref, set by hand, makes a config that nobody pushed for this host.
	trial := len(p.Vars) > 0 || p.otherRef(want.declarer)
	// A rollback is finished whatever has become of the source since.
	loaded := p.report.SourceError == "" && p.report.Error == "" || p.history.Phase == rollback.Restoring
	return &engine.Pruning{
		Scope:      p.storedScope(p.store.Key()),
		Remove:     loaded && (!trial || p.Prune),
		Limit:      want.PruneLimit,
		Confirmed:  p.Prune,
		StepsUnder: func(scope string) ([]*desired.Step, error) { return p.stepsUnder(ctx, want.tree, scope) },
	}, nil
}

// otherRef reports whether --ref overrides the configured ref.
func (j *job) otherRef(declarer state.Declarer) bool {
	return declarer == state.Configured && j.Ref != "" && j.Ref != j.settings.Ref
}

// storedScope writes the scope as a saved host.
func (j *job) storedScope(key secret.Key) state.Scope {
	text := func(facts cty.Value) json.RawMessage {
		return toJSON(cty.ObjectVal(map[string]cty.Value{
			"facts": facts, "scope": cty.ObjectVal(j.scope.Vars), "host": cty.StringVal(j.scope.Host),
		}))
	}
	return state.Scope{Text: string(text(j.scope.Facts)), Digest: key.Digest(string(text(steady(j.scope.Facts))))}
}

// steady leaves out the measurements that differ in every run.
func steady(facts cty.Value) cty.Value {
	for _, path := range [][]string{{"memory", "system"}, {"memory", "swap"}} {
		facts = without(facts, path, "available", "available_bytes", "used", "used_bytes", "capacity")
	}
	return without(facts, []string{"processors"}, "speed")
}

func without(object cty.Value, path []string, names ...string) cty.Value {
	if object, _ = doubt.Split(object); object.IsNull() || !object.Type().IsObjectType() {
		return object
	}
	fields := object.AsValueMap()
	if len(path) == 0 {
		for _, name := range names {
			delete(fields, name)
		}
	} else if inner, ok := fields[path[0]]; ok {
		fields[path[0]] = without(inner, path[1:], names...)
	}
	return cty.ObjectVal(fields)
}

func (j *job) stepsUnder(ctx context.Context, from tree, scope string) ([]*desired.Step, error) {
	saved, err := hieradata.ParseFacts("scope.json", []byte(scope))
	if err != nil {
		return nil, err
	}
	defer func(current hieradata.Scope) { j.scope = current }(j.scope)
	j.scope = savedScope(saved, nil)
	compiled, diagnostics := j.compile(ctx, from, toRun)
	if compiled == nil {
		return nil, errors.New(firstError(diagnostics))
	}
	return compiled.Steps, nil
}
