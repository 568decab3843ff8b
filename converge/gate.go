package converge

import (
	"context"
	"errors"
	"io/fs"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
)

// A Hold is why a host does not take its source's newest revision. Its Kind is
// "soak", "waiting", "failed", "bucket" or "unconfigured".
type Hold = rollout.Hold

// admit returns the revision that the host's ring lets it take, given the tip
// and what it runs. It returns false, with an error in the report, if the host is
// new and may take nothing yet.
func (j *job) admit(ctx context.Context, tip tree, running state.Enforced, plan bool, report *Report) (tree, bool) {
	// No ring passes the commits of a branch that is only being looked at.
	if !j.inFleet() || plan && j.otherRef(state.Configured) {
		return tip, true
	}
	m := j.member()
	if j.settings.ReportOnly && m.Memory.Runs.Revision != "" {
		// It enforces nothing, and goes by what it planned last.
		running = state.Enforced{Revision: m.Memory.Runs.Revision, Path: j.sourcePath()}
	}
	g := &gate{job: j, tip: tip, trees: map[string]tree{tip.revision: tip}}
	_, isCommit := gitrepo.Pinned(tip.revision)
	q := rollout.Question{
		Running: running.Revision, Tip: tip.revision, Flat: !isCommit, Plan: plan,
		History: func(since string) []rollout.Commit { return g.commits(ctx, since) },
		Usable:  func(revision string) bool { return g.fetch(ctx, revision) },
	}
	if q.Running != q.Tip {
		q.At, q.Policy = monotonicNow(), g.policyOf(ctx, running)
	}
	m.offered, report.Held = m.Gate(ctx, q)
	if report.Held != nil {
		report.Held.Reason = j.secrets.Redact(report.Held.Reason)
	}
	if g.incomplete {
		m.Memory.Closed = rollout.Closed{}
	}
	// What a plan would remember is saved by publish, which the plan command never reaches.
	if m.policy = q.Policy; !plan {
		j.saveMember()
	}
	admitted, ok := g.trees[m.offered]
	switch {
	case ok:
	case m.offered == "" && plan:
		return tip, true // with nothing to stay on, the tip's plan is the one of use
	case m.offered == "":
		report.addError("this host has no revision yet: " + report.Held.Reason)
	default:
		report.addError("cannot go on with the last revision: its snapshot is gone, and " + report.Held.Reason)
	}
	return admitted, ok
}

// A gate gives the rollout's decisions what they ask of the source.
type gate struct {
	*job
	tip   tree
	trees map[string]tree
	// incomplete says that something could not be had, so the next run must ask again.
	incomplete bool
}

// policyOf reads the policy of the revision that runs, or on a new host the tip's.
// Where that cannot be read, the one that was last compiled holds.
func (g *gate) policyOf(ctx context.Context, running state.Enforced) rollout.Policy {
	from := g.tip
	if running.Revision != "" {
		var err error
		if from, err = g.cached(running); err != nil {
			from, err = g.pullRevision(ctx, running.Revision)
		}
		if err != nil {
			return g.member().Memory.Policy
		}
		g.trees[running.Revision] = from
	}
	policy, err := readPolicy(from, g.scope)
	if err != nil {
		return g.member().Memory.Policy // compiling reports the fault
	}
	return policy
}

func readPolicy(from tree, scope hieradata.Scope) (rollout.Policy, error) {
	if _, err := fs.Stat(from.fs, "hiera.yaml"); errors.Is(err, fs.ErrNotExist) {
		return rollout.Policy{}, nil
	}
	hiera, err := hieradata.Open(hieradata.Options{FS: from.fs, Config: "hiera.yaml", Scope: scope, Offline: true})
	if err != nil {
		return rollout.Policy{}, err
	}
	return config.ReadRollout(hiera)
}

// commits falls back on the tip alone, which is never backwards and never reverted.
func (g *gate) commits(ctx context.Context, since string) []rollout.Commit {
	changes, err := g.history(ctx, g.tip, since)
	if err != nil {
		g.warn(err.Error())
		g.incomplete = true
		return []rollout.Commit{{Revision: g.tip.revision}}
	}
	commits := make([]rollout.Commit, len(changes))
	for i, c := range changes {
		commits[i] = rollout.Commit{Revision: c.Revision, Tree: c.Tree, Now: c.Now, Reverts: c.Reverts}
	}
	return commits
}

func (g *gate) fetch(ctx context.Context, revision string) bool {
	pulled, err := g.pullRevision(ctx, revision)
	if err != nil {
		g.warn("a revision that the ring admits is passed over: " + err.Error())
		g.incomplete = true
		return false
	}
	g.trees[revision] = pulled
	return true
}
