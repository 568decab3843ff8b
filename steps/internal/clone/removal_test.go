package clone

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func (s *site) isGone() {
	s.t.Helper()
	if _, err := os.Lstat(s.Dest); !os.IsNotExist(err) {
		s.t.Fatalf("%s is still there: %v", s.Dest, err)
	}
}

func TestAbsentRemovesACleanClone(t *testing.T) {
	s := newSite(t)
	lib := s.repo.Sibling("lib")
	s.repo.Commit(files{"a/b/c": "x", "gone": "x"})
	s.repo.Git("tag", "-am", "first", "v1")
	pin(t, s.repo, "lib", "../lib.git", lib.Commit(files{"f": "x"}))
	s.Submodules = true
	s.converges(step.Create)
	s.gitSays("v1", "tag")

	s.Absent = true
	gittest.Write(t, s.Dest, files{"vendor/lib/f": "edited"})
	s.fails("submodule vendor/lib: there are local edits to f")
	gittest.Write(t, s.Dest, files{"vendor/lib/f": "x"})
	must(t, os.Remove(filepath.Join(s.Dest, "gone"))) // as after a removal that was killed
	s.converges(step.Remove)
	s.isGone()

	gittest.Write(t, s.Dest, files{gitrepo.TempName() + "/HEAD": "x"}) // as after one that was killed later
	s.converges(step.Remove)
	s.isGone()
}

func TestLocalWorkIsNeverRemoved(t *testing.T) {
	for script, want := range map[string]string{
		"echo y >f":                         "local edits to f",
		"echo y >new":                       "new is not tracked",
		"echo y >a.o":                       "a.o is not tracked",
		"git init sub":                      "sub/.git is not tracked",
		"echo y >f; git add f; printf x >f": "staged changes to f",
		"echo y >f; git stash":              "local commits on stash",
		"git commit --allow-empty -m y":     "local commits on HEAD",
		"git checkout -b side; git commit --allow-empty -m y; git checkout -": "local commits on side",
		"git commit --allow-empty -m y; git tag -am y v; git reset HEAD~":     "local commits on v",
		"git worktree add ../beside":                                          ".git/worktrees",
		"rm -rf .git":                                                         "not a git clone",
		"cd ..; mv app real; ln -s real app":                                  "it is a symbolic link",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.repo.Commit(files{"f": "x", ".gitignore": "*.o\n"})
			s.converges(step.Create)
			s.git("config", "user.name", "test")
			s.git("config", "user.email", "test@example.com")
			cmd := exec.Command("sh", "-ec", script)
			cmd.Dir = s.Dest
			if output, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			before := gittest.State(t, filepath.Dir(s.Dest))

			s.Absent, s.Force = true, true
			s.fails(want)
			change, err := prune(step.Orphan{Thing: s.Footprint().Claims[0], Created: true}).Check(t.Context(), s.host, step.Turn{Memo: s.memo})
			if err != nil || change.Action != "" || !strings.Contains(strings.Join(s.warnings, ""), want) {
				t.Errorf("pruning gave %q, %v and the warnings %q", change.Action, err, s.warnings)
			}
			if gittest.State(t, filepath.Dir(s.Dest)) != before {
				t.Error("something was changed")
			}
		})
	}
}

func TestWorkThatAppearsAfterTheCheckStays(t *testing.T) {
	s := newSite(t)
	commit := s.repo.Commit(files{"f": "x"})
	s.converges(step.Create)
	s.Absent = true
	change, err := s.check(step.Turn{})
	must(t, err)
	gittest.Write(t, s.Dest, files{"late": "x"})
	if err := change.Apply(t.Context()); err == nil {
		t.Error("the removal went ahead")
	}
	s.isHealthyAt(commit)
}

func TestAnAdoptedCloneIsNotPruned(t *testing.T) {
	if prune(step.Orphan{Thing: step.Thing{Type: step.PathThing, Name: "/opt/app"}}) != nil {
		t.Error("got a removal")
	}
}

func TestEmptyMountPointCountsAsRemoved(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Sh("mountpoint /dev/shm; git init -q -b main .; touch f; git add f; git -c user.name=t -c user.email=t@example.com commit -qm f")
	c := &Clone{URL: h.Repo, Dest: "/dev/shm"}
	if _, err := h.Take(t.Context(), c, h.Turn(c)); err != nil {
		t.Fatal(err)
	}
	c.Absent = true
	h.Converge(c, "remove; dest a clone>")
	h.Expect("ls -A /dev/shm", "")
}
