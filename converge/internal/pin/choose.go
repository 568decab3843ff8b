package pin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
)

const minDigits = 7

// A host is where the host stands, as a copy of its state has it.
type host struct {
	source   *revision.Source
	position state.Position
	// enforced is what it runs, and own what it would run without a pin.
	enforced, own state.Enforced
}

// choose returns the revision that options name, if the host could run it.
func choose(ctx context.Context, env *runenv.Env, options Options) (runenv.Tree, error) {
	h, err := readHost(env)
	if err != nil {
		return runenv.Tree{}, err
	}
	name := options.Revision
	if options.Previous {
		previous, ok := h.position.Rollback.Before(h.own.Snapshot())
		if !ok {
			return runenv.Tree{}, fmt.Errorf("this host knows of no good revision before %.12s; name one, as in \"hpt-agent pin REV\"", h.own.Revision)
		}
		name = previous.ID
	}
	tree, err := h.find(ctx, name)
	if err != nil {
		return runenv.Tree{}, err
	}
	scope, err := env.ReadScope(ctx)
	if err != nil {
		return runenv.Tree{}, err
	}
	if options.Previous && h.forbidsRollback(ctx, env, scope) {
		return runenv.Tree{}, fmt.Errorf("revision %.12s has hpt::rollback: false, as a migration would; if going back is safe, say \"hpt-agent pin %.12s\"", h.own.Revision, name)
	}
	if compiled := env.Compile(ctx, tree, scope, runenv.ToShow); compiled.Desired == nil {
		return runenv.Tree{}, fmt.Errorf("revision %.12s does not compile for this host: %s", tree.Revision, runenv.FirstError(compiled.Diagnostics))
	}
	return tree, nil
}

func readHost(env *runenv.Env) (host, error) {
	if err := env.State.Readable(); err != nil {
		return host{}, err
	}
	store, err := env.State.Peek()
	if err != nil {
		return host{}, err
	}
	known := store.Revisions()
	h := host{source: revision.NewSource(env, known)}
	if h.source.Foreign() || env.Options.Ref != "" {
		return host{}, errors.New("a pin is for the host's own source, so it takes neither --source nor --ref")
	}
	enforced, found := known.Find(h.source.Identity())
	if h.source.Required() != nil && len(known.Enforced) > 0 {
		enforced, found = known.Enforced[0], true
	}
	if !found {
		return host{}, fmt.Errorf("no revision is enforced in %s yet; to start a host on a certain commit, set ref in the agent config", env.State)
	}
	h.enforced, h.own, h.position = enforced, enforced.WithoutTrial(), store.Ledger(enforced.Owner).Position()
	return h, nil
}

// forbidsRollback reports whether the host's own revision has switched rollback off.
func (h host) forbidsRollback(ctx context.Context, env *runenv.Env, scope hieradata.Scope) bool {
	tree, err := h.source.Kept(h.own.Revision)
	if err != nil {
		return false
	}
	own := env.Compile(ctx, tree, scope, runenv.ToShow).Desired
	return own != nil && !own.Rollback
}

// find asks the source only for a revision that the host does not keep.
func (h host) find(ctx context.Context, name string) (runenv.Tree, error) {
	var kept []string
	for _, id := range h.known() {
		tree, err := h.source.Kept(id)
		switch {
		case err != nil:
		case len(name) < minDigits || !strings.HasPrefix(id, strings.ToLower(name)):
			kept = append(kept, fmt.Sprintf("%.12s", id))
		case id == h.enforced.Revision:
			return tree, nil
		default:
			return tree, h.source.VerifyKept(ctx, id, h.position.Rollback)
		}
	}
	if _, isCommit := gitrepo.Pinned(h.own.Revision); !isCommit {
		return runenv.Tree{}, fmt.Errorf("a bucket or a folder has no history, and this host keeps no revision %.12s; it has %s", name, strings.Join(kept, ", "))
	}
	return h.source.PullNamed(ctx, name)
}

// known lists the revisions that the host may have a snapshot of, each once.
func (h host) known() (ids []string) {
	stored := h.position.Rollback
	all := []string{h.enforced.Revision, h.own.Revision, stored.Good.ID}
	for _, previous := range stored.Previous {
		all = append(all, previous.ID)
	}
	for _, probation := range slices.Backward(stored.Probations) {
		all = append(all, probation.Fallback.ID)
	}
	for _, id := range slices.Concat(all, h.position.Rollout.Snapshots(), []string{stored.Rejected.Revision.ID}) {
		if id != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}
