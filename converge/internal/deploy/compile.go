package deploy

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// A target is the revision that a run is to enforce.
type target struct {
	// record says where it is from. It is empty if no revision compiled.
	record   state.Enforced
	compiled runenv.Compiled
	// only holds the steps that --only leaves, and is nil without that.
	only map[*desired.Step]bool
	// sourceAnswered says that this run has pulled the source.
	sourceAnswered bool
	// pinned says that the revision stands in for the host's own, and leftPin that the one before it did.
	pinned, leftPin bool
	// goesBack says that a pin moves the host in this run, so that its changes repair no drift.
	goesBack bool
	// errors say why the target is not the revision on offer, or why there is none.
	errors []error
	// diagnostics are those of every revision that was compiled on the way.
	diagnostics []config.Diagnostic
	guarded     guarded
}

func (t target) compiles() bool { return t.compiled.Desired != nil }

// compile is the Compile stage. It compiles the revision on offer or, failing that, the
// one that the host already enforces.
func (d *deployment) compile(ctx context.Context, candidate revision.Candidate) target {
	t := target{sourceAnswered: candidate.SourceErr == nil, pinned: candidate.PinnedBy != nil}
	if candidate.Offer.Err != nil {
		t.errors = append(t.errors, candidate.Offer.Err)
	}
	offered := d.source.Identity().At(d.source.Snapshot(candidate.Offer.Tree))
	if candidate.Take {
		yielding, stopLooking := d.yieldCompile(ctx, candidate.Tip)
		t = d.compileTree(yielding, t, offered, candidate.Offer.Tree)
		stopLooking()
	}
	running := candidate.Running
	running.Owner = d.owner()
	alreadyTried := candidate.Take && running.Snapshot() == offered.Snapshot()
	if !t.compiles() && running.Revision != "" && !alreadyTried {
		yielding, stopLooking := d.yieldCompile(ctx, cmp.Or(candidate.Tip, running.Revision))
		t = d.compileCached(yielding, t, running)
		stopLooking()
	}
	if !t.compiles() {
		return t
	}
	only, err := t.compiled.Desired.Select(d.env.Options.Only)
	if err != nil {
		return target{errors: append(t.errors, err), diagnostics: t.diagnostics}
	}
	t.only = only
	return t
}

// compileGood is the Compile stage after a rollback.
func (d *deployment) compileGood(ctx context.Context) target {
	enforced, _ := d.store.Revisions().Find(d.source.Identity())
	return d.compileCached(ctx, target{}, enforced)
}

func (d *deployment) compileCached(ctx context.Context, t target, record state.Enforced) target {
	tree, err := revision.Cached(d.env, record.Snapshot())
	if err != nil {
		t.errors = append(t.errors, fmt.Errorf("cannot go on with the last revision: %w", err))
		return t
	}
	return d.compileTree(ctx, t, record, tree)
}

// compileStored compiles a revision from the state directory, apart from any run's compiler.
func compileStored(ctx context.Context, env *runenv.Env, scope hieradata.Scope, stored rollback.Revision) (runenv.Compiled, error) {
	tree, err := revision.Cached(env, stored)
	if err != nil {
		return runenv.Compiled{}, err
	}
	compiled := env.Compile(ctx, tree, scope, runenv.ToRun)
	return compiled, compiled.Err()
}

// compileTree returns t with the tree as its revision, or with the reason why not.
func (d *deployment) compileTree(ctx context.Context, t target, record state.Enforced, tree runenv.Tree) target {
	compiled := d.compileWithExports(ctx, record, tree)
	t.diagnostics = runenv.AddDiagnostics(t.diagnostics, compiled.Diagnostics)
	if compiled.Desired == nil {
		t.errors = append(t.errors, fmt.Errorf("cannot compile revision %.12s: %s", tree.Revision, runenv.FirstError(compiled.Diagnostics)))
		return t
	}
	t.record, t.compiled = record, compiled
	return t
}
