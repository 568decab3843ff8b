package converge

import (
	"context"
	"errors"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
)

var errSuperseded = errors.New("the source may have another revision")

// A headStart is a compile that was made before it was asked for.
type headStart struct {
	tree        tree
	want        *compiledTree
	diagnostics config.Diagnostics
}

// compileDuring compiles the revision that the host enforces while pull waits for
// the source, which nearly always names it again. Until the source has, that compile
// reads no remote, data source or file of the host, so that a dead server or mount
// cannot delay the push that drops it.
// Pull must not use the host's files or the scope.
func (j *job) compileDuring(ctx context.Context, enforced state.Enforced, pull func(context.Context) (tree, error)) (tip tree, err error) {
	guess, err := j.cached(enforced)
	if err != nil {
		return pull(ctx)
	}
	early, options := &headStart{tree: guess}, j.compileOptions(guess, toRun)
	pulled, compiled := make(chan struct{}), make(chan struct{})
	refused := false
	options.Content.Gate = func() error {
		if <-pulled; tip.is(guess) {
			return nil
		}
		refused = true
		return errSuperseded
	}
	go func() {
		defer close(compiled)
		early.want, early.diagnostics = compileTree(ctx, guess, options)
	}()
	tip, err = pull(ctx)
	close(pulled)
	<-compiled
	if options.Content.Gate = nil; !refused {
		j.early = early
	}
	return tip, err
}

// compileOrClaim is compile, unless compileDuring has done that.
func (j *job) compileOrClaim(ctx context.Context, from tree) (*compiledTree, config.Diagnostics) {
	early := j.early
	if early == nil || !early.tree.is(from) {
		return j.compile(ctx, from, toRun)
	}
	j.early = nil
	return early.want, early.diagnostics
}

func (t tree) is(other tree) bool { return t.dir == other.dir && t.revision == other.revision }
