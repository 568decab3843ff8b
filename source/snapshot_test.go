package source_test

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/source"
)

func TestSubIsAFileSystemThatNoLinkLeaves(t *testing.T) {
	repo := gittest.New(t)
	gittest.Write(t, repo.Work, files{"top": "x", "site/a": "a", "plain/d/b": "b"})
	must(t, os.Symlink("../top", repo.Work+"/site/up"))
	must(t, os.Symlink(repo.Work+"/top", repo.Work+"/site/out"))
	repo.Commit(nil)
	whole := pull(t, source.Options{URL: repo.Bare, CacheDir: t.TempDir()})
	plain, err := whole.Sub("./plain/")
	must(t, err)
	defer plain.Close()
	must(t, fstest.TestFS(plain.FS(), "d/b"))

	site, err := whole.Sub("site")
	must(t, err)
	defer site.Close()
	wantFile(t, whole, "site/up", "x")
	for path, want := range map[string]string{"..": "stay inside", "/site": "relative", "none": "no such folder", "top": "not a directory"} {
		_, err := whole.Sub(path)
		wantError(t, err, want)
	}
	must(t, whole.Close())
	wantFile(t, site, "a", "a")
	if site.Dir() != whole.Dir()+"/site" {
		t.Errorf("the folder is %s", site.Dir())
	}
	for _, name := range []string{"up", "out"} {
		_, err := site.FS().Open(name)
		wantError(t, err, "escapes")
	}
}

func TestLFSPointersAndSubmodulesAreRefusedWhenRead(t *testing.T) {
	repo := gittest.New(t)
	must(t, os.Symlink("site/big.bin", repo.Work+"/to-lfs"))
	must(t, os.Symlink("site/vendor/x.toml", repo.Work+"/to-module"))
	first := repo.Commit(files{"site/ok": "ok", "site/big.bin": "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("0", 64) + "\nsize 9\n"})
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+first+",site/vendor")
	repo.Git("commit", "-q", "-m", "x")
	whole := pull(t, source.Options{URL: repo.Work, CacheDir: t.TempDir()})
	wantFile(t, whole, "site/ok", "ok")
	for name, want := range map[string]string{"site/big.bin": "LFS", "to-lfs": "LFS", "site/vendor": "submodule", "site/vendor/a/b": "submodule", "to-module": "submodule"} {
		_, err := whole.FS().Open(name)
		wantError(t, err, want)
	}
	site, err := whole.Sub("site")
	must(t, err)
	defer site.Close()
	_, err = fs.ReadDir(site.FS(), "vendor")
	wantError(t, err, "submodule")
	if _, err = fs.Stat(site.FS(), "vendor/common.yaml"); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("a file in a submodule gave %v, which a lookup would pass over", err)
	}
}

func TestMalformedTreesWriteNothing(t *testing.T) {
	repo := gittest.New(t)
	outside := t.TempDir()
	store := func(kind, content string) string {
		return gittest.GitWithInput(t, repo.Bare, content, "hash-object", "-w", "--literally", "--stdin", "-t", kind)
	}
	entry := func(mode, name, hash string) string {
		raw, err := hex.DecodeString(hash)
		must(t, err)
		return mode + " " + name + "\x00" + string(raw)
	}
	blob, link := store("blob", "x"), store("blob", outside)
	folder := store("tree", entry("100644", "planted", blob))
	for _, c := range []struct{ tree, want string }{
		{entry("40000", "..", folder), "forbidden path"},
		{entry("40000", ".GIT", folder), "forbidden path"},
		{entry("100644", "../planted", blob), "forbidden path"},
		{entry("120000", "a", link) + entry("100644", "a/planted", blob), "forbidden path"},
		{entry("120000", "a", link) + entry("40000", "a", folder), "twice"},
		{entry("100644", "a", folder), "stands where a file should"},
	} {
		commit := gittest.Git(t, repo.Bare, "commit-tree", "-m", "x", store("tree", c.tree))
		cache := t.TempDir()
		wantPullError(t, source.Options{URL: repo.Bare, Ref: commit, CacheDir: cache}, c.want)
		if state := gittest.State(t, filepath.Dir(cache)); strings.Contains(state, "planted") || strings.Contains(state, "snapshots") {
			t.Fatalf("something was written:\n%s", state)
		}
	}
}
