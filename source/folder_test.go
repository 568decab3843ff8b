package source_test

import (
	"io/fs"
	"os"
	"syscall"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/source"
)

func TestAFoldersRevisionIsItsContent(t *testing.T) {
	dir := t.TempDir()
	gittest.Write(t, dir, files{"d/f": "one"})
	options := source.Options{URL: dir, CacheDir: t.TempDir()}
	first := pull(t, options).Revision()
	seen := map[string]bool{first: true}
	for i, change := range []func() error{
		func() error { return os.WriteFile(dir+"/d/f", []byte("two"), 0o644) },
		func() error { return os.Chmod(dir+"/d/f", 0o755) },
		func() error { return os.Rename(dir+"/d/f", dir+"/d/g") },
		func() error { return os.Symlink("d/g", dir+"/link") },
		func() error { return os.Mkdir(dir+"/empty", 0o755) },
	} {
		must(t, change())
		revision := pull(t, options).Revision()
		if seen[revision] {
			t.Fatalf("change %d gave no new revision", i)
		}
		seen[revision] = true
	}
	wantFile(t, pull(t, options), "link", "two")
	must(t, os.RemoveAll(dir))
	wantPullError(t, options, "no such file")
	old, err := source.Cached(options.CacheDir, first)
	must(t, err)
	defer old.Close()
	wantFile(t, old, "d/f", "one")
}

func TestAFolderLeavesOutWhatIsNoContent(t *testing.T) {
	dir := t.TempDir()
	gittest.Write(t, dir, files{"f": "x"})
	t.Chdir(dir)
	options := source.Options{URL: ".", CacheDir: "cache", Exclude: []string{"state"}}
	first := pull(t, options)
	gittest.Write(t, dir, files{"state/db": "x"})
	must(t, syscall.Mkfifo("pipe", 0o600))
	before := gittest.State(t, "cache")
	entries, err := fs.ReadDir(wantRevision(t, options, first.Revision()).FS(), ".")
	if err != nil || len(entries) != 1 || gittest.State(t, "cache") != before {
		t.Fatalf("got %v, %v; want one file and an untouched cache", entries, err)
	}
	options.Ref = "main"
	wantPullError(t, options, "plain folder")
}
