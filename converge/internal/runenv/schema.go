package runenv

import (
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// JSONSchema describes a tree's configs, within the limits of a compile. It is nil if it passed them.
func (e *Env) JSONSchema(ctx context.Context, tree Tree, scope hieradata.Scope) (*schema.JSON, config.Diagnostics) {
	options := e.compileOptions(tree, scope, ToShow)
	options.Place = &config.Place{}
	described := make(chan *schema.JSON, 1)
	result := Guard(ctx, options.Place, func(ctx context.Context) (*desired.State, config.Diagnostics) {
		root, diagnostics := config.JSONSchema(ctx, options)
		described <- root
		return nil, diagnostics
	})
	if result.Diagnostics.HasErrors() {
		return nil, result.Diagnostics
	}
	return <-described, result.Diagnostics
}
