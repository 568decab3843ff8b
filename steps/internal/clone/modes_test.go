package clone

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

type modes = map[string]fs.FileMode

func (s *site) chmod(all modes) {
	s.t.Helper()
	for name, mode := range all {
		must(s.t, os.Chmod(filepath.Join(s.Dest, name), mode))
	}
}

func (s *site) hasModes(all modes) {
	s.t.Helper()
	for name, want := range all {
		info, err := os.Stat(filepath.Join(s.Dest, name))
		must(s.t, err)
		if info.Mode() != want {
			s.t.Errorf("%s has the mode %o, want %o", name, info.Mode(), want)
		}
	}
}

func TestANewCommitDoesNotOpenAPrivateFile(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.repo.Commit(files{"private": "1", "shared": "1", "run": "#!/bin/sh\n", "plain": "1"})
	s.converges(step.Create)
	set := modes{"private": 0o600, "shared": 0o640, "run": 0o750, "plain": 0o644}
	s.chmod(set)
	next := s.repo.Commit(files{"private": "2", "shared": "2", "run": "#!/bin/sh\ntrue\n", "plain": "2"})
	s.converges(step.Update)
	s.isHealthyAt(next)
	s.hasModes(set)
}

func TestModesCountAsTheyDoForGit(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.repo.Commit(files{"kept": "1", "changed": "1", "promoted": "1", "run": "#!/bin/sh\n"})
	s.converges(step.Create)
	s.chmod(modes{"kept": 0o755, "changed": 0o755, "run": 0o644})
	for _, value := range []string{"true", "No", "1", "0", "on", "", "false"} {
		s.git("config", "core.fileMode", value)
		if s.git("status", "--porcelain") == "" {
			s.converges("")
		} else {
			s.fails("local edits")
		}
	}

	must(t, os.Chmod(s.repo.Work+"/promoted", 0o755))
	next := s.repo.Commit(files{"changed": "2"})
	s.converges(step.Update)
	s.isHealthyAt(next)
	s.hasModes(modes{"kept": 0o755, "changed": 0o644, "promoted": 0o755, "run": 0o644})

	s.Absent = true
	s.converges(step.Remove)
}

func TestAnotherStepMaySetAMode(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.repo.Commit(files{"bin/tool": "1", "run": "#!/bin/sh\n", "other": "1"})
	s.converges(step.Create)
	s.host.Declared = func() []step.Thing {
		return []step.Thing{{Type: step.PathThing, Name: s.Dest + "/bin/tool"}, {Type: step.PathThing, Name: s.Dest + "/run"}}
	}
	set := modes{"bin/tool": 0o775, "run": 0o440}
	s.chmod(set)
	for _, s.Force = range []bool{true, false} {
		s.converges("")
	}
	s.repo.Commit(files{"bin/tool": "2", "run": "#!/bin/sh\ntrue\n"})
	s.converges(step.Update)
	s.holds(files{"bin/tool": "2"})
	s.hasModes(set)

	s.chmod(modes{"other": 0o755})
	gittest.Write(t, s.Dest, files{"bin/tool": "mine"})
	s.fails("local edits to bin/tool, other")
}
