package deploy

import (
	"context"
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/content"
)

// Destroyable returns the addresses that Destroy would remove, in its order: the named
// resources, or all, and whatever depends on them. It goes by the state alone, and
// refuses if one of them has prevent_destroy.
func Destroyable(ctx context.Context, env *runenv.Env, addresses []string) (listed []string, err error) {
	store, err := env.OpenDryRun(ctx)
	if err != nil {
		return nil, err
	}
	records, err := engine.ToDestroy(store, env.Kinds, addresses)
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		listed = append(listed, record.Address)
	}
	return listed, nil
}

// Destroy removes exactly the resources that Destroyable listed. It removes
// none if another has come to depend on them since.
func Destroy(ctx context.Context, options runenv.Options, listed []string) *report.Report {
	return byHand(ctx, options, Enforce, func(env *runenv.Env, store *state.Store) (done local, err error) {
		done.compiled = runenv.Compiled{Scope: hieradata.Scope{Host: env.Settings.Host}, Content: &content.Store{Host: env.FS}}
		if env.Settings.Host == "" {
			// The facts only name the host in the report, so broken ones stop nothing.
			done.compiled.Scope, _ = env.ReadScope(ctx)
		}
		var records []state.Prunable
		if len(listed) > 0 {
			if records, err = engine.ToDestroy(store, env.Kinds, listed); err != nil {
				return done, err
			}
		}
		for _, record := range records {
			if !slices.Contains(listed, record.Address) {
				return done, fmt.Errorf("cannot destroy: %s would go too, and was not listed; try again", record.Address)
			}
		}
		done.outcome = engine.Destroy(ctx, env.EngineOptions(ctx, store, state.Applied, done.compiled), records)
		return done, nil
	})
}
