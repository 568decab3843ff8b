package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

const failingStep = "\n[[exec]]\nname = 'fails'\ncmd = 'false'\n"

// A pushedHost enforces a repository that holds at most a fixture's added step.
type pushedHost struct {
	*testing.T
	fixture fixture
	repo    *gittest.Repo
	flags   []string
}

// prunesAndRollsBack holds a kind to what its Prune and its Rollback declare.
func (f fixture) prunesAndRollsBack(t *testing.T, kind *step.Kind) {
	repo, added := gittest.New(t), f.files["added.toml"]
	h := pushedHost{T: t, fixture: f, repo: repo, flags: []string{"--source", repo.Bare, "--state-dir", t.TempDir()}}
	h.push("", converge.Converged, false)
	policy := kind.Rollback.Policy

	if kind.Prune == nil {
		if r := h.push(added+"prune = true\n", converge.Failed, false); !strings.Contains(r.Error, "prune") {
			t.Errorf("prune = true was refused with %q", r.Error)
		}
	} else {
		h.push(added+"prune = true\n", converge.Converged, true)

		// What a failed revision removed comes back, unless that would grant access again.
		grantsAccess := policy == step.GrantsAccess || policy == step.KeepsAccounts
		h.push(added+"prune = true\nabsent = true\n"+failingStep, converge.RolledBack, !grantsAccess)
		h.push(added+"prune = true\n", converge.Converged, true)

		repo.Commit(map[string]string{"site.toml": ""})
		plan := succeed(t, append([]string{"plan"}, h.flags...)...)
		h.wantAdded(true, plan)
		plan.wantChanged(t, h.run(converge.Converged, false).changed()...)
		h.run(converge.Converged, false).wantChanged(t)
	}

	// What a failed revision added is taken back, or the report names it.
	takenBack := policy == step.Journaled || policy == step.Reverts || kind.Definition != nil && kind.Definition.Reversible
	r := h.push(added+failingStep, converge.RolledBack, !takenBack)
	named := slices.ContainsFunc(r.Rollback.NotUndone, func(left string) bool { return strings.HasPrefix(left, r.Rollback.Steps[0].Address+": ") })
	if named == takenBack || takenBack && len(r.Rollback.Undone) == 0 {
		t.Errorf("the rollback undid %q and left %q", r.Rollback.Undone, r.Rollback.NotUndone)
	}
}

func (h pushedHost) push(config, status string, added bool) result {
	h.Helper()
	h.repo.Commit(map[string]string{"site.toml": config})
	return h.run(status, added)
}

func (h pushedHost) run(status string, added bool) result {
	h.Helper()
	r := agent(h, append([]string{"run", "--once"}, h.flags...)...)
	if r.Status != status {
		h.Fatalf("the run did not end as %s:\n%s", status, r.stdout)
	}
	h.wantAdded(added, r)
	return r
}

func (h pushedHost) wantAdded(want bool, after result) {
	h.Helper()
	if _, err := tryShell(h.fixture.files["added"]); (err == nil) != want {
		h.Fatalf("the added thing is there: %t, after\n%s", !want, after.stdout)
	}
}
