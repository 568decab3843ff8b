package deploy

import (
	"context"
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
)

// Import lets the resource at an address adopt a container or domain that
// exists. It reads the declaration from local files or, with none, from the
// source's newest revision, which it does not enforce.
func Import(ctx context.Context, options runenv.Options, address, externalID string, files []string) *report.Report {
	return byHand(ctx, options, Enforce, func(env *runenv.Env, store *state.Store) (done local, err error) {
		owner := state.Applied
		if len(files) > 0 {
			done.compiled, err = compileFiles(ctx, env, Enforce, files)
		} else {
			source := revision.NewSource(env, store.Revisions())
			owner = source.Identity().Owner
			done.compiled, err = compileTip(ctx, env, source)
		}
		if err != nil {
			return done, err
		}
		run := env.EngineOptions(ctx, store, owner, done.compiled)
		run.Steps = done.compiled.Desired.Steps
		i := slices.IndexFunc(run.Steps, func(s *desired.Step) bool { return s.Address == desired.Address(address) })
		if i < 0 {
			return done, fmt.Errorf("cannot import: the config has no step at %s for this host; declare it first, and see \"hpt-agent render\" for the addresses", address)
		}
		done.outcome = engine.Import(ctx, run, run.Steps[i], externalID)
		return done, nil
	})
}

func compileTip(ctx context.Context, env *runenv.Env, source *revision.Source) (runenv.Compiled, error) {
	scope, err := env.ReadScope(ctx)
	if err == nil {
		err = source.Required()
	}
	if err != nil {
		return runenv.Compiled{Scope: scope}, err
	}
	tip, err := source.Pull(ctx)
	if err != nil {
		return runenv.Compiled{Scope: scope}, err
	}
	compiled := env.Compile(ctx, tip, scope, runenv.ToRun)
	return compiled, compiled.Err()
}
