package source_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/source"
)

func isShared(t *testing.T, a, b *source.Snapshot, name string) bool {
	t.Helper()
	first, err := os.Stat(filepath.Join(a.Dir(), name))
	must(t, err)
	second, err := os.Stat(filepath.Join(b.Dir(), name))
	must(t, err)
	return os.SameFile(first, second)
}

func cached(t *testing.T, options source.Options, revision string) *source.Snapshot {
	t.Helper()
	snapshot, err := source.CachedPath(options.CacheDir, revision, options.Path)
	must(t, err)
	t.Cleanup(func() { _ = snapshot.Close() })
	return snapshot
}

func wantOnly(t *testing.T, snapshot *source.Snapshot, want string) {
	t.Helper()
	var got []string
	must(t, fs.WalkDir(snapshot.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got = append(got, name)
		}
		return err
	}))
	if !slices.Equal(got, strings.Fields(want)) {
		t.Fatalf("the snapshot holds %v, want %s", got, want)
	}
}

func TestACommitWritesOnlyTheFilesThatItChanges(t *testing.T) {
	repo, _, options := served(t)
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("0", 64) + "\nsize 9\n"
	old := wantRevision(t, options, repo.Commit(files{"d/same": "same", "edited": "1", "tool": "x", "lfs": pointer}))
	must(t, os.Chmod(repo.Work+"/tool", 0o755))
	latest := wantRevision(t, options, repo.Commit(files{"edited": "2"}))
	for name, want := range map[string]bool{"d/same": true, "lfs": true, "edited": false, "tool": false} {
		if isShared(t, old, latest, name) != want {
			t.Errorf("%s: want shared to be %v", name, want)
		}
	}
	wantFile(t, cached(t, options, old.Revision()), "edited", "1")
	_, err := latest.FS().Open("lfs")
	wantError(t, err, "LFS")
	must(t, source.Trim(options.CacheDir, latest.Revision()))
	wantFile(t, cached(t, options, latest.Revision()), "d/same", "same")
}

func TestAScribbleInASharedFileReachesNoRevision(t *testing.T) {
	repo, _, options := served(t)
	first := wantRevision(t, options, repo.Commit(files{"f": "good"})).Revision()
	second := wantRevision(t, options, repo.Commit(nil))
	overwrite(t, second.Dir()+"/f", "evil")
	third := wantRevision(t, options, repo.Commit(nil))
	for _, revision := range []string{first, second.Revision(), third.Revision()} {
		wantFile(t, cached(t, options, revision), "f", "good")
	}

	// Without its git cache nothing could restore a revision, so none shares a file then.
	fourth := wantRevision(t, options, repo.Commit(nil))
	for i := range 100 {
		gittest.Write(t, glob(t, options.CacheDir+"/git/*")[0], files{fmt.Sprintf("objects/pack/%d.pack", i): ""})
	}
	keep := []string{first, second.Revision(), third.Revision()}
	must(t, source.Trim(options.CacheDir, append(keep, fourth.Revision())...))
	if left := glob(t, options.CacheDir+"/git/*"); left != nil {
		t.Fatalf("%v was kept", left)
	}
	overwrite(t, cached(t, options, fourth.Revision()).Dir()+"/f", "evil")
	for _, revision := range keep {
		wantFile(t, cached(t, options, revision), "f", "good")
	}
}

func TestOnlyThePathAndWhatItLinksToIsWritten(t *testing.T) {
	repo, _, options := served(t)
	gittest.Write(t, repo.Work, files{"envs/live/a": "a", "common/b": "b", "deep/c": "c", "deep/other": "x", "via/other": "x", "big": "x"})
	for name, target := range map[string]string{
		"site": "envs/live", "envs/live/up": "../../common", "common/on": "../via/../deep/c",
		"envs/live/loop": "loop", "envs/live/out": "../../../big", "envs/live/root": "/big",
	} {
		must(t, os.Symlink(target, filepath.Join(repo.Work, name)))
	}
	const linked = "common/b common/on deep/c envs/live/a envs/live/loop envs/live/out envs/live/root envs/live/up site"
	options.Path = "./site/"
	commit := repo.Commit(nil)
	snapshot := wantRevision(t, options, commit)
	wantOnly(t, snapshot, linked)
	if got, err := os.ReadFile(snapshot.Dir() + "/site/up/on"); string(got) != "c" {
		t.Fatalf("a command would read %q (%v)", got, err)
	}

	// Another path gets its own files, offline too, and leaves the first alone.
	for path, want := range map[string]string{"deep": "deep/c deep/other", "none": ""} {
		wantOnly(t, cached(t, source.Options{CacheDir: options.CacheDir, Path: path}, commit), want)
	}
	wantFile(t, cached(t, source.Options{CacheDir: options.CacheDir}, commit), "big", "x")
	must(t, source.Trim(options.CacheDir, commit))
	wantOnly(t, snapshot, linked)

	// A command that is given the folder may climb out of it.
	script := strings.Repeat("#", 16<<10-4) + "$HPT_REPO/../../big"
	wantFile(t, wantRevision(t, options, repo.Commit(files{"common/b": script})), "big", "x")
	wantFile(t, wantRevision(t, options, repo.Commit(files{"big": "y"})), "big", "y")
	wantOnly(t, wantRevision(t, options, repo.Commit(files{"common/b": "b"})), linked)
}

func TestAWholeSnapshotServesAnyPath(t *testing.T) {
	repo, _, options := served(t)
	whole := wantRevision(t, options, repo.Commit(files{"site/a": "a", "big": "x"}))
	options.Path = "site"
	if got := pull(t, options); got.Dir() != whole.Dir() {
		t.Errorf("it was written again, as %s", got.Dir())
	}
	next := wantRevision(t, options, repo.Commit(files{"big": "y"}))
	if wantOnly(t, next, "site/a"); !isShared(t, whole, next, "site/a") {
		t.Error("an unchanged file was written again")
	}
}

func TestManyCommitsNeverFetchTheRepositoryAgain(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Commit(files{"big": noise(200_000)})
	tip := repo.Grow(45)
	options := source.Options{URL: repo.Bare, CacheDir: t.TempDir()}
	var firstPack string
	for _, commit := range strings.Fields(repo.Git("rev-list", "--reverse", tip)) {
		gittest.Write(t, repo.Bare, files{"refs/heads/main": commit + "\n"})
		wantRevision(t, options, commit)
		must(t, source.Trim(options.CacheDir, commit))
		if firstPack == "" {
			firstPack = glob(t, options.CacheDir+"/git/*/objects/pack/*.pack")[0]
		}
	}
	if packs := glob(t, options.CacheDir+"/git/*/objects/pack/*.pack"); len(packs) > 20 || !slices.Contains(packs, firstPack) {
		t.Errorf("the cache has %d packs, and should have kept its first", len(packs))
	}
	gittest.Git(t, glob(t, options.CacheDir+"/git/*")[0], "fsck", "--strict")
}
