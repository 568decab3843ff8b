package clone

import (
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

// pin commits outer with the sibling called name as a submodule, at commit.
func pin(t *testing.T, outer *gittest.Repo, name, url, commit string) string {
	t.Helper()
	gittest.Write(t, outer.Work, files{".gitmodules": "[submodule \"" + name + "\"]\npath = vendor/" + name + "\nurl = " + url + "\n"})
	outer.Git("add", ".gitmodules")
	outer.Git("update-index", "--add", "--cacheinfo", "160000,"+commit+",vendor/"+name)
	outer.Git("commit", "-qm", "x")
	outer.Push()
	return outer.Git("rev-parse", "HEAD")
}

func TestNestedSubmodules(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		lib, deep := s.repo.Sibling("lib"), s.repo.Sibling("deep")
		old := deep.Commit(files{"f": "old"})
		latest := deep.Commit(files{"f": "new"})
		commit := pin(t, s.repo, "lib", "../lib.git", pin(t, lib, "deep", "../deep.git", old))
		s.Depth = 1
		s.converges(step.Create)
		s.isHealthyAt(commit)
		s.Submodules = true
		s.converges(step.Update)
		s.isHealthyAt(commit)
		const inner = "vendor/lib/vendor/deep/f"
		s.holds(files{inner: "old"})
		if status := s.git("submodule", "status", "--recursive"); strings.Count(status, "vendor/lib") != 2 || strings.HasPrefix(status, "-") || strings.Contains(status, "\n-") {
			t.Fatalf("git sees the submodules as:\n%s", status)
		}

		gittest.Write(t, s.Dest, files{inner: "edited"})
		next := pin(t, s.repo, "lib", "../lib.git", pin(t, lib, "deep", "../deep.git", latest))
		s.fails("submodule vendor/deep: there are local edits to f")
		s.gitSays(commit, "rev-parse", "HEAD")
		s.Force = true
		s.converges(step.Update)
		s.isHealthyAt(next)
		s.holds(files{inner: "new"})
	})
}

func TestAdoptsSubmodulesMadeByGit(t *testing.T) {
	s := newSite(t)
	lib := s.repo.Sibling("lib")
	pin(t, s.repo, "lib", "../lib.git", lib.Commit(files{"f": "1"}))
	s.repo.Git("clone", "-q", "--recurse-submodules", s.URL, s.Dest)
	s.Submodules = true
	s.converges("")
	commit := pin(t, s.repo, "lib", "../lib.git", lib.Commit(files{"f": "2"}))
	s.converges(step.Update)
	s.isHealthyAt(commit)
	s.holds(files{"vendor/lib/f": "2"})
}

func TestARemoteSubmoduleCannotNameALocalPath(t *testing.T) {
	s := newSite(t)
	private := s.repo.Sibling("private")
	pin(t, s.repo, "private", private.Bare, private.Commit(files{"f": "x"}))
	s.URL, s.Submodules = gittest.HTTP(t, s.repo).URL, true
	s.fails("may not name a path on this host")
	if s.has("vendor/private/*")() {
		t.Fatal("it was cloned all the same")
	}
}
