package fleet

import (
	"context"
	"errors"
	"io/fs"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
)

// Gate returns the gate of the host's ring. With dryRun, the ring does not count on
// this host to take what it admits.
func (m *Member) Gate(source *revision.Source, scope hieradata.Scope, dryRun bool) revision.Gate {
	return func(ctx context.Context, tip runenv.Tree, running state.Enforced) revision.Offer {
		// No ring passes the commits of a branch that is only being looked at.
		ref := m.env.Options.Ref
		if source.Foreign() || dryRun && ref != "" && ref != m.env.Settings.Ref {
			return revision.Offer{Tree: tip}
		}
		if planned := m.host.Memory.Runs.Revision; m.env.Settings.ReportOnly && planned != "" {
			// It enforces nothing, and goes by what it planned last.
			running = state.Enforced{Revision: planned, Path: source.Identity().Path}
		}
		known := &candidates{env: m.env, source: source, tip: tip, trees: map[string]runenv.Tree{tip.Revision: tip}}
		return m.admit(ctx, known, running, scope, dryRun)
	}
}

// GateAside is Gate for a host that will not take what it admits. Only a refusal is remembered,
// which spares the next run a listing.
func (m *Member) GateAside(source *revision.Source, scope hieradata.Scope) revision.Gate {
	return func(ctx context.Context, tip runenv.Tree, running state.Enforced) revision.Offer {
		aside := *m
		aside.host.Memory = new(m.Memory())
		offer := aside.Gate(source, scope, true)(ctx, tip, running)
		m.host.Memory.Closed = aside.host.Memory.Closed
		return offer
	}
}

func (m *Member) admit(ctx context.Context, known *candidates, running state.Enforced, scope hieradata.Scope, dryRun bool) revision.Offer {
	_, isCommit := gitrepo.Pinned(known.tip.Revision)
	question := rollout.Question{
		Running: running.Revision, Tip: known.tip.Revision, Flat: !isCommit, Plan: dryRun,
		History: func(since string) []rollout.Commit { return known.commits(ctx, since) },
		Usable:  func(revision string) bool { return known.fetch(ctx, revision) },
	}
	if question.Running != question.Tip {
		policy, err := known.policyOf(ctx, running, scope)
		if err != nil {
			policy = m.host.Memory.Policy // the last that compiled; compiling reports the fault
		}
		question.At, question.Policy = Now(), policy
	}
	offered, held := m.host.Gate(ctx, question)
	m.offered, m.policy = offered, question.Policy
	if held != nil {
		held.Reason = m.env.Secrets.Redact(held.Reason)
	}
	if known.incomplete {
		m.host.Memory.Closed = rollout.Closed{}
	}
	switch tree, ok := known.trees[offered]; {
	case ok:
		return revision.Offer{Tree: tree, Held: held}
	case offered == "" && dryRun:
		return revision.Offer{Tree: known.tip, Held: held} // with nothing to stay on, the tip's plan is the one of use
	case offered == "":
		return revision.Offer{Held: held, Err: errors.New("this host has no revision yet: " + held.Reason)}
	}
	return revision.Offer{Held: held, Err: errors.New("cannot go on with the last revision: its snapshot is gone, and " + held.Reason)}
}

// candidates are the revisions that a gate chooses from, fetched as it asks for them.
type candidates struct {
	env    *runenv.Env
	source *revision.Source
	tip    runenv.Tree
	trees  map[string]runenv.Tree
	// incomplete says that something could not be had, so the next run must ask again.
	incomplete bool
}

// policyOf reads the policy of the revision that runs, or on a new host the tip's.
func (c *candidates) policyOf(ctx context.Context, running state.Enforced, scope hieradata.Scope) (rollout.Policy, error) {
	if running.Revision == "" {
		return readPolicy(c.tip, scope)
	}
	tree, err := revision.Cached(c.env, running.Snapshot())
	if err != nil {
		tree, err = c.source.PullEarlier(ctx, running.Revision)
	}
	if err != nil {
		return rollout.Policy{}, err
	}
	c.trees[running.Revision] = tree
	return readPolicy(tree, scope)
}

func readPolicy(tree runenv.Tree, scope hieradata.Scope) (rollout.Policy, error) {
	if _, err := fs.Stat(tree.FS, "hiera.yaml"); errors.Is(err, fs.ErrNotExist) {
		return rollout.Policy{}, nil
	}
	hiera, err := hieradata.Open(hieradata.Options{FS: tree.FS, Config: "hiera.yaml", Scope: scope, Offline: true})
	if err != nil {
		return rollout.Policy{}, err
	}
	return config.ReadRollout(hiera)
}

// commits falls back on the tip alone, which is never backwards and never reverted.
func (c *candidates) commits(ctx context.Context, since string) []rollout.Commit {
	changes, err := c.source.History(ctx, c.tip, since)
	if err != nil {
		c.env.Warn(err.Error())
		c.incomplete = true
		return []rollout.Commit{{Revision: c.tip.Revision}}
	}
	commits := make([]rollout.Commit, len(changes))
	for i, change := range changes {
		commits[i] = rollout.Commit{Revision: change.Revision, Tree: change.Tree, Now: change.Now, Reverts: change.Reverts}
	}
	return commits
}

func (c *candidates) fetch(ctx context.Context, revision string) bool {
	pulled, err := c.source.PullEarlier(ctx, revision)
	if err != nil {
		c.env.Warn("a revision that the ring admits is passed over: " + err.Error())
		c.incomplete = true
		return false
	}
	c.trees[revision] = pulled
	return true
}
