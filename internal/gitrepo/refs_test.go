package gitrepo

import (
	"os"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func TestSymbolicRefsLeadWhereGitSays(t *testing.T) {
	repo := oneCommit(t)
	gittest.Git(t, repo.Bare, "branch", "master")
	gittest.Git(t, repo.Bare, "pack-refs", "--all")
	want := repo.Commit(map[string]string{"f": "two"})
	for name, target := range map[string]string{"heads/master": "main", "heads/live": "master", "heads/loop": "loop", "remotes/origin/HEAD": "main"} {
		gittest.Git(t, repo.Bare, "symbolic-ref", "refs/"+name, BranchPrefix+target)
	}
	gittest.Git(t, repo.Bare, "symbolic-ref", "HEAD", "refs/heads/live")
	dir, err := os.OpenRoot(repo.Bare)
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	opened, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	for _, name := range []string{"HEAD", "master", "live", "origin", "origin/HEAD"} {
		if got, err := opened.RevParse(name); got.String() != want || gittest.Git(t, repo.Bare, "rev-parse", name) != want {
			t.Errorf("%s is %s (%v), want %s", name, got, err, want)
		}
	}
}
