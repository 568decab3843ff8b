package runenv

import (
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/kept"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// A Compiler compiles the revisions of one run for this host, each of them once.
type Compiler struct {
	// Reread is how HostChanged reads the scope.
	Reread func(context.Context) (hieradata.Scope, error)

	env   *Env
	scope hieradata.Scope
	kept  *kept.Cache
	// results are by the tree's folder, which names the revision and the path. They are
	// nil until a tree has compiled or the host has changed.
	results map[string]Compiled
}

// NewCompiler takes the steps that earlier runs have kept, or nil.
func (e *Env) NewCompiler(scope hieradata.Scope, cache *kept.Cache) *Compiler {
	if cache == nil {
		cache = &kept.Cache{}
	}
	return &Compiler{Reread: e.ReadScope, env: e, scope: scope, kept: cache}
}

// Scope returns the one that it compiles for.
func (c *Compiler) Scope() hieradata.Scope { return c.scope }

// Compile compiles a tree unless it has done so, or the kept steps will do. One that failed
// is tried again when it is next asked for, since a server that it needs may be back by then.
func (c *Compiler) Compile(ctx context.Context, tree Tree) Compiled {
	if known, ok := c.results[tree.Dir]; ok {
		return known
	}
	options := c.env.compileOptions(tree, c.scope, ToRun)
	lookup := c.kept.Lookup(tree.Dir, options)
	compiled := c.env.compile(ctx, tree, options, lookup.Compile)
	if compiled.Desired == nil {
		return compiled
	}
	// The first tree that compiles is the one to enforce. Later ones are only compared with
	// it, or are read after steps that may have written into them.
	if c.results == nil {
		c.results = map[string]Compiled{}
		c.keep(lookup)
	}
	c.results[tree.Dir] = compiled
	return compiled
}

// keep passes over steps that read a measurement, such as the free memory: no later run could use them.
func (c *Compiler) keep(lookup *kept.Lookup) {
	if lookup.IsFresh() && lookup.HoldsFor(StableScope(c.scope).Facts) {
		lookup.Keep()
		c.env.State.TrimKeptSteps()
	}
}

// Forget drops the results, for when exports() is to give other answers.
func (c *Compiler) Forget() { clear(c.results) }

// HostChanged reads the facts again, and forgets the results, which may now be out of
// date. If the facts cannot be read, the earlier ones stay.
func (c *Compiler) HostChanged(ctx context.Context) {
	if scope, err := c.Reread(ctx); err == nil {
		c.scope = scope
	}
	c.results = map[string]Compiled{}
}
