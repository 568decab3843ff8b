package clone

import (
	"os"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

var lfsPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("0", 64) + "\nsize 3\n"

func TestACommitWithAPlaceholderIsNotCheckedOut(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		good := s.repo.Commit(files{"f": "1", "model.bin": "real", "README": "A pointer reads:\n" + lfsPointer})
		s.converges(step.Create)
		bad := s.repo.Commit(files{"f": "2", "model.bin": lfsPointer})
		for _, s.Force = range []bool{false, true} {
			s.fails("model.bin in commit " + bad[:12] + " is a Git LFS pointer")
			s.isHealthyAt(good)
		}
		if _, err := s.check(step.Turn{}); err == nil {
			t.Error("a plan does not show the refusal")
		}
		s.AllowPlaceholders = true
		s.converges(step.Update)
		s.holds(files{"f": "2", "model.bin": lfsPointer})
	})
}

func TestACloneThatHasPlaceholdersFailsButStaysWhole(t *testing.T) {
	s := newSite(t)
	first := s.repo.Commit(files{"f": "1", "model.bin": lfsPointer})
	s.repo.Git("clone", "-q", s.URL, s.Dest)
	s.fails("allow_placeholders = true")
	s.repo.Commit(files{"f": "2"})
	s.fails("model.bin")
	s.isHealthyAt(first)

	s.Update = new(false)
	s.converges("")
	s.Update = nil
	mended := s.repo.Commit(files{"model.bin": "real"})
	s.converges(step.Update)
	s.isHealthyAt(mended)
}

func TestAPlaceholderInASubmoduleIsRefused(t *testing.T) {
	s := newSite(t)
	library := s.repo.Sibling("library")
	library.Commit(files{"model.bin": lfsPointer})
	s.repo.Git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.Bare, "lib")
	s.repo.Commit(nil)
	s.converges(step.Create)
	s.Submodules = true
	s.fails("submodule lib: model.bin")
	if _, err := os.Lstat(s.Dest + "/lib/model.bin"); err == nil {
		t.Error("the pointer was written")
	}
	s.AllowPlaceholders = true
	s.converges(step.Update)
	s.holds(files{"lib/model.bin": lfsPointer})
}

func TestRealGitCrypt(t *testing.T) {
	testhost.Need(t, "git-crypt")
	s := newSite(t)
	key := t.TempDir() + "/key"
	s.repo.Git("crypt", "init")
	s.repo.Git("crypt", "export-key", key)
	s.repo.Commit(files{".gitattributes": "*.secret filter=git-crypt\n", "db.secret": "hunter2\n"})
	s.fails("db.secret in commit")
	s.fails("is encrypted by git-crypt")
	if _, err := os.Lstat(s.Dest + "/db.secret"); err == nil {
		t.Error("the ciphertext was written")
	}

	// force must not lock again what someone has unlocked.
	s.AllowPlaceholders = true
	s.converges(step.Create)
	gittest.Git(t, s.Dest, "crypt", "unlock", key)
	s.AllowPlaceholders, s.Force = false, true
	s.fails("is encrypted by git-crypt")
	s.holds(files{"db.secret": "hunter2\n"})
}
