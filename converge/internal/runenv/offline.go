package runenv

import (
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// Offline runs work on a tree as a compile is run for showing: with no keys, and within CompileLimits.
// If the result is Abandoned, work may still be writing to whatever it captured.
func (e *Env) Offline(ctx context.Context, tree Tree, scope hieradata.Scope, work func(context.Context, config.Options) config.Diagnostics) Guarded {
	options := e.compileOptions(tree, scope, ToShow)
	options.Place = &config.Place{}
	return Guard(ctx, options.Place, func(ctx context.Context) (*desired.State, config.Diagnostics) { return nil, work(ctx, options) })
}
