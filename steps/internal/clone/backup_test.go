package clone

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

// backups returns the content of each backup, by its path in the clone.
func (s *site) backups() files {
	s.t.Helper()
	found, top := files{}, filepath.Join(s.host.FS.BackupDir, s.Dest)
	_ = filepath.WalkDir(top, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			text, err := os.ReadFile(name)
			must(s.t, err)
			found[strings.TrimPrefix(filepath.Dir(name), top+"/")] = string(text)
		}
		return nil
	})
	return found
}

func TestForceBacksUpWhatNoCommitHas(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		library := s.repo.Sibling("library")
		library.Commit(files{"code": "1"})
		s.Submodules = s.URL == s.repo.Bare
		s.repo.Git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.Bare, "lib")
		s.repo.Commit(files{"edited": "1", "dropped": "1", "clean": "1", "deleted": "1"})
		s.converges(step.Create)

		mine := files{"edited": "my edit", "dropped": "my other edit", "d/added": "my own file"}
		if s.Submodules {
			mine["lib/code"] = "my patch"
		}
		gittest.Write(t, s.Dest, mine)
		must(t, os.Remove(s.Dest+"/deleted"))
		s.repo.Git("rm", "-q", "dropped")
		next := s.repo.Commit(files{"clean": "2", "d/added": "theirs"})
		s.Force = true
		s.converges(step.Update)
		s.isHealthyAt(next)
		if got := s.backups(); !maps.Equal(got, mine) {
			t.Errorf("got the backups %q, want %q", got, mine)
		}
	})
}

func TestRemovalBacksUpHooksAndSettings(t *testing.T) {
	s := newSite(t)
	s.repo.Commit(files{"f": "1"})
	s.converges(step.Create)
	s.git("config", "deploy.target", "blue")
	gittest.Write(t, s.Dest, files{".git/hooks/post-merge": "make install", ".git/hooks/update.sample": "stock"})
	s.Absent = true
	s.converges(step.Remove)
	if got := s.backups(); len(got) != 2 || got[".git/hooks/post-merge"] != "make install" || !strings.Contains(got[".git/config"], "blue") {
		t.Errorf("got the backups %q", got)
	}
}
