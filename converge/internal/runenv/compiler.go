package runenv

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

var errSuperseded = errors.New("the source may have another revision")

// A Compiler compiles the revisions of one run for this host, each of them once.
type Compiler struct {
	// Reread is how HostChanged reads the scope.
	Reread func(context.Context) (hieradata.Scope, error)
	// Yield, if set, returns a context that ends when a slow compile is to give way to a
	// revision after tip. During asks it once the pull is over.
	Yield func(ctx context.Context, tip string) (_ context.Context, stop func())

	env    *Env
	scope  hieradata.Scope
	parsed *config.Parsed
	// results are by the tree's folder, which names the revision and the path.
	results map[string]result
}

type result struct {
	compiled Compiled
	// selfContained says that the compile read nothing but its tree and the scope.
	selfContained bool
}

// NewCompiler takes what earlier runs have parsed, or nil.
func (e *Env) NewCompiler(scope hieradata.Scope, parsed *config.Parsed) *Compiler {
	return &Compiler{Reread: e.ReadScope, env: e, scope: scope, parsed: parsed, results: map[string]result{}}
}

// Scope returns the one that it compiles for.
func (c *Compiler) Scope() hieradata.Scope { return c.scope }

// Compile compiles a tree unless it has done so. One that failed is tried again
// when it is next asked for, since a server that it needs may be back by then.
func (c *Compiler) Compile(ctx context.Context, tree Tree) Compiled {
	known, ok := c.results[tree.Dir]
	if !ok {
		known.compiled = c.env.compile(ctx, tree, c.options(tree))
	}
	if known.compiled.Desired == nil {
		delete(c.results, tree.Dir)
	} else {
		c.results[tree.Dir] = known
	}
	return known.compiled
}

func (c *Compiler) options(tree Tree) config.Options {
	options := c.env.compileOptions(tree, c.scope, ToRun)
	options.Parsed = c.parsed
	return options
}

// During compiles the enforced revision while pull waits for the source, which nearly
// always names it again. Until the source has, that compile reads no remote, data
// source or file of the host, so that a dead server or mount cannot delay the push that
// drops it. Pull must not use the host's files.
func (c *Compiler) During(ctx context.Context, enforced Tree, pull func() (Tree, error)) (tip Tree, err error) {
	if _, ok := c.results[enforced.Dir]; ok {
		return pull()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	options := c.options(enforced)
	pulled, compiled := make(chan struct{}), make(chan struct{})
	early, refused := result{selfContained: true}, false
	options.Content.Gate = func() error {
		<-pulled
		early.selfContained, refused = false, tip.Dir != enforced.Dir
		if refused {
			return errSuperseded
		}
		return nil
	}
	go func() {
		defer close(compiled)
		early.compiled = c.env.compile(ctx, enforced, options)
	}()
	tip, err = pull()
	close(pulled)
	if c.Yield != nil {
		yielding, stop := c.Yield(ctx, cmp.Or(tip.Revision, enforced.Revision))
		defer stop()
		context.AfterFunc(yielding, func() { cancel(context.Cause(yielding)) })
	}
	<-compiled
	if early.compiled.Abandoned {
		return tip, err // it may yet pass the gate
	}
	options.Content.Gate = nil
	if !refused {
		c.results[enforced.Dir] = early
	}
	return tip, err
}

// HostChanged reads the facts again, and forgets the results that may now be out of
// date. If the facts cannot be read, the earlier ones stay.
func (c *Compiler) HostChanged(ctx context.Context) {
	before := StableScopeText(c.scope)
	if scope, err := c.Reread(ctx); err == nil {
		c.scope = scope
	}
	sameScope := StableScopeText(c.scope) == before
	maps.DeleteFunc(c.results, func(_ string, known result) bool {
		return !sameScope || !known.selfContained || known.compiled.Desired == nil
	})
}
