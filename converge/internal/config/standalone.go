package config

import (
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
)

// newStandaloneLoader returns a loader for files that are read outside a compile.
func newStandaloneLoader(ctx context.Context, options *Options) *loader {
	options.setDefaults()
	cached, diags := newCache(options), diag.NewCollector()
	limits := &limits{ctx: ctx, diags: diags}
	files := &fileReader{ctx: ctx, options: options, present: cached.present}
	hiera := &hierarchies{options: options, files: files, cached: cached, opened: map[hierarchyKey]*hierarchy{}}
	binder := &binder{kinds: cached.kinds, diags: diags, sources: cached.sources, nested: cached.nested}
	exprs := &interpreter{options: options, diags: diags, limits: limits, files: files, hiera: hiera, binder: binder, cached: cached}
	cached.evaluator.Begin(ctx, exprs)
	return &loader{options: options, diags: diags, limits: limits, files: files, binder: binder, exprs: exprs, catalog: newCatalog(diags), cached: cached}
}
