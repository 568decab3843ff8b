package clone

import (
	"os"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func TestLocalEditsNeedForce(t *testing.T) {
	s := newSite(t)
	commit := s.repo.Commit(files{"d/f": "one"})
	s.converges(step.Create)
	outside := t.TempDir()
	gittest.Write(t, outside, files{"f": "one"})
	untouched := gittest.State(t, outside)
	path := s.Dest + "/d/f"
	for _, edit := range []func(){
		func() {
			info, err := os.Stat(path)
			must(t, err)
			gittest.Write(t, s.Dest, files{"d/f": "two"})
			must(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
		},
		func() { must(t, os.Chmod(path, 0o755)) },
		func() { must(t, os.RemoveAll(s.Dest+"/d")) },
		func() { must(t, os.RemoveAll(s.Dest+"/d")); must(t, os.Symlink(outside, s.Dest+"/d")) },
		func() { gittest.Write(t, s.Dest, files{"added": "mine"}); s.git("add", "added") },
		func() { gittest.Write(t, s.Dest, files{".git/index": "garbage"}) },
	} {
		edit()
		s.Force = false
		before := gittest.State(t, s.Dest)
		s.fails("local edits")
		if gittest.State(t, s.Dest) != before {
			t.Fatal("the refusal changed something")
		}
		s.Force = true
		s.converges(step.Update)
		s.isHealthyAt(commit)
	}
	s.holds(files{"added": "mine"})
	if gittest.State(t, outside) != untouched {
		t.Fatal("a link was followed")
	}
}

func TestLocalCommitsNeedForce(t *testing.T) {
	s := newSite(t)
	commit := s.repo.Commit(files{"f": "1"})
	s.converges(step.Create)
	for _, leaveBranch := range []bool{false, true} {
		s.git("commit", "-q", "--allow-empty", "-m", "mine")
		mine := s.git("rev-parse", "HEAD")
		if leaveBranch {
			s.git("switch", "-q", "--detach", commit)
		}
		s.Force = false
		s.fails("local commits on main")
		s.Force = true
		s.converges(step.Update)
		s.isHealthyAt(commit)
		s.gitSays(mine, "rev-parse", discardedPrefix+mine)
	}
	s.Force = false
	s.git("commit", "-q", "--allow-empty", "-m", "shared")
	s.git("push", "-q")
	s.converges("")
}

func TestUntrackedFilesInTheWayNeedForce(t *testing.T) {
	for _, c := range []struct{ mine, theirs, keptAs string }{
		{"new", "new", ""},
		{"new/data", "new", "new.untracked-1/data"},
		{"new", "new/f", "new.untracked-1"},
	} {
		s := newSite(t)
		first := s.repo.Commit(files{"f": "1", ".gitignore": "new\n"})
		s.converges(step.Create)
		gittest.Write(t, s.Dest, files{c.mine: "mine", "same": "same"})
		second := s.repo.Commit(files{"f": "2", c.theirs: "theirs", "same": "same"})
		for range 2 {
			s.fails("would overwrite the untracked " + c.mine + ";")
			s.isHealthyAt(first)
			s.holds(files{c.mine: "mine"})
		}
		s.Force = true
		s.converges(step.Update)
		s.isHealthyAt(second)
		if c.keptAs != "" {
			s.holds(files{c.keptAs: "mine"})
			if !strings.Contains(strings.Join(s.warnings, ""), "new.untracked-1") {
				t.Errorf("got warnings %q", s.warnings)
			}
		}
	}
}

func TestWhatMayBeAtDest(t *testing.T) {
	s := newSite(t)
	commit := s.repo.Commit(files{"f": "1"})
	gittest.Write(t, s.Dest, files{"mine": "x"})
	s.fails("not empty and is not a git clone")
	s.git("init", "-q")
	s.fails("no remote called origin")
	s.Dest += "/mine"
	s.fails("it is a file")
	must(t, os.Remove(s.Dest))
	must(t, os.MkdirAll(s.Dest+"/lost+found", 0o755))
	gittest.Write(t, s.Dest, files{"tmp_hpt_killed/HEAD": ""})
	path := os.Getenv("PATH")
	t.Setenv("PATH", "")
	s.converges(step.Create)
	t.Setenv("PATH", path)
	s.isHealthyAt(commit)
	s.gitSays("", "status", "--porcelain")
}
