package deploy

import (
	"context"
	"fmt"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
)

// Files converges the host to local files, or plans to. A plan also takes a working copy. They have no revision, so
// nothing is pruned, rolled back or published, and no pause holds them back.
func Files(ctx context.Context, options runenv.Options, mode Mode, files []string) *report.Report {
	return byHand(ctx, options, mode, func(env *runenv.Env, store *state.Store) (local, error) {
		revisions := store.Revisions()
		env.Upgrading = revisions.IsUpgrading(state.Enforced{Owner: state.Applied})
		compiled, err := compileFiles(ctx, env, mode, files)
		if err == nil && env.Upgrading {
			revisions.Upgrading = false
			err = store.SaveRevisions(revisions)
		}
		if err != nil {
			return local{compiled: compiled}, err
		}
		run := engineOptions(ctx, env, store, state.Applied, compiled, mode)
		run.Steps, run.Admit = compiled.Desired.Steps, admitByHand(compiled.Desired.Disruption)
		if run.Only, err = compiled.Desired.Select(options.Only); err != nil {
			return local{compiled: compiled}, err
		}
		return local{compiled: compiled, outcome: engine.Run(ctx, run), hasOutputs: true}, nil
	})
}

// local is what a command by hand has come to.
type local struct {
	compiled runenv.Compiled
	outcome  engine.Outcome
	// hasOutputs says that the config was run, so that its outputs count.
	hasOutputs bool
}

// byHand does work under the lock, with the state open. Status and history do not show it.
func byHand(ctx context.Context, options runenv.Options, mode Mode, work func(*runenv.Env, *state.Store) (local, error)) *report.Report {
	started := time.Now()
	return withEnv(options, func(env *runenv.Env) *report.Report {
		var done local
		store, err := openStore(ctx, env, mode)
		if err == nil {
			done, err = withExports(env, store, work)
		}
		if err == nil {
			err = done.outcome.Interruption
		}
		run := withOutcome(env, newRun(started, done.compiled.Scope, mode), nil, done.outcome, err)
		run.Diagnostics = done.compiled.Diagnostics
		if done.hasOutputs {
			run.Desired = done.compiled.Desired
			report.SaveOutputs(env, state.Applied, run)
		}
		run.Warnings = env.Warnings()
		finished := report.New(run)
		runDeferred(ctx, env, done.outcome.Deferred, run.Status() == report.Converged, finished)
		return finished
	})
}

// compileFiles returns at least the scope with an error.
func compileFiles(ctx context.Context, env *runenv.Env, mode Mode, files []string) (runenv.Compiled, error) {
	scope, err := env.ReadScope(ctx)
	if err != nil {
		return runenv.Compiled{Scope: scope}, err
	}
	tree, err := env.LocalTree(files)
	if err == nil && tree.Files == nil && mode == Enforce {
		err = fmt.Errorf("%s is a folder; name config files, or pass a repository as --source to \"run --once\"", files[0])
	}
	if err != nil {
		return runenv.Compiled{Scope: scope}, err
	}
	compiled := env.Compile(ctx, tree, scope, runenv.ToRun)
	return compiled, compiled.Err()
}

func engineOptions(ctx context.Context, env *runenv.Env, store *state.Store, owner state.Owner, compiled runenv.Compiled, mode Mode) engine.Options {
	options := env.EngineOptions(ctx, store, owner, compiled)
	if mode != Enforce {
		options.Plan, options.Patches = true, true
	}
	return options
}
