package clone

import (
	"crypto/sha1"
	"encoding/hex"
	"os"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func TestAnIndexWithoutAChecksumIsNoEdit(t *testing.T) {
	s := newSite(t)
	s.repo.Commit(files{"d/a": "1", "d/b": "2"})
	s.converges(step.Create)
	// This is what feature.manyFiles has git write, from version 2.40.
	s.git("update-index", "--index-version", "4")
	written, err := os.ReadFile(s.Dest + "/.git/index")
	must(t, err)
	clear(written[len(written)-sha1.Size:])
	gittest.Write(t, s.Dest, files{".git/index": string(written)})
	s.converges("")
	s.git("update-index", "--split-index")
	s.fails("split or sparse")
}

func TestTheGroupWritableModeOfEarlyGitIsNoEdit(t *testing.T) {
	s := newSite(t)
	s.repo.Commit(files{"f": "1"})
	blob, err := hex.DecodeString(s.repo.Git("rev-parse", "HEAD:f"))
	must(t, err)
	tree := gittest.GitWithInput(t, s.repo.Bare, "100664 f\x00"+string(blob), "hash-object", "-w", "-t", "tree", "--literally", "--stdin")
	gittest.Git(t, s.repo.Bare, "update-ref", "HEAD", gittest.Git(t, s.repo.Bare, "commit-tree", "-m", "old", tree))
	s.converges(step.Create)
	s.gitSays("", "status", "--porcelain")
}
