package daemon

import (
	"context"
	"fmt"

	"github.com/hpt-agent/hpt-agent/converge/internal/deploy"
	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/settings"
)

// Check returns why a daemon of this version should not take over: it refuses the agent
// config, the state or the enforced revision, would fail a step that has converged, or
// the source does not answer it. It changes nothing and waits for no run, so a step
// may ask it too.
func Check(ctx context.Context, options runenv.Options) error {
	dir, err := options.State()
	if err != nil {
		return err
	}
	configs, err := loadConfigs(options, dir)
	if err == nil {
		err = dir.Readable()
	}
	if err != nil {
		return err
	}
	check := func(config *settings.Settings) error {
		env := runenv.New(options, config, dir)
		defer env.Close()
		if err := revision.PeekSource(env).Probe(ctx); err != nil {
			return fmt.Errorf("cannot reach the source: %w", err)
		}
		return checkEnforced(ctx, env)
	}
	err = check(configs.current)
	if proven := configs.proven; err != nil && proven != nil && !proven.SameAccess(configs.current) {
		return check(proven)
	}
	return err
}

// checkEnforced passes a host that enforces nothing.
func checkEnforced(ctx context.Context, env *runenv.Env) error {
	tree, err := revision.EnforcedTree(env)
	if err != nil || env.Settings.ReportOnly {
		return nil //nolint:nilerr // there is no revision to lose
	}
	revisions, err := env.State.Revisions()
	if err != nil {
		return err
	}
	env.Upgrading = revisions.Upgrading
	scope, err := deploy.PeekScope(ctx, env)
	if err != nil {
		return err
	}
	if err := deploy.PeekExports(env); err != nil {
		return err
	}
	compiled := env.Compile(ctx, tree, scope, runenv.ToRun)
	if compiled.Desired == nil {
		return fmt.Errorf("cannot compile the enforced revision %.12s: %s", tree.Revision, env.Secrets.Redact(runenv.FirstError(compiled.Diagnostics)))
	}
	return deploy.Foresee(ctx, env, compiled)
}
