package source_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/source"
)

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	must(t, err)
	return paths
}

func overwrite(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.Chmod(path, 0o644))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

func TestOnlyWhatIsNewCrossesTheNetwork(t *testing.T) {
	repo := gittest.New(t)
	big := noise(200_000)
	repo.Commit(files{"history": noise(900_000)[400_000:]})
	repo.Commit(files{"history": "", "big": big, "same": noise(400_000)[200_000:]})
	server := gittest.HTTP(t, repo)
	options := source.Options{URL: server.URL, CacheDir: t.TempDir()}
	cost := func(options source.Options, requests, bytes int) *source.Snapshot {
		t.Helper()
		hadRequests, hadBytes := server.Requests(), server.Sent()
		snapshot := pull(t, options)
		if gotRequests, gotBytes := server.Requests()-hadRequests, server.Sent()-hadBytes; gotRequests != requests || gotBytes > bytes {
			t.Fatalf("the pull took %d requests and %d bytes, want %d and at most %d", gotRequests, gotBytes, requests, bytes)
		}
		return snapshot
	}
	cost(options, 3, 410_000)
	cost(options, 1, 1000)
	commit := repo.Commit(files{"big": big + "more"})
	wantFile(t, cost(options, 3, 3000), "big", big+"more")
	options.Ref = commit
	cost(options, 0, 0)
	gittest.Git(t, glob(t, options.CacheDir+"/git/*")[0], "fsck", "--strict")
}

func TestBigFilesStreamAlsoAsDeltas(t *testing.T) {
	const size = 24 << 20
	repo := gittest.New(t)
	repo.Git("config", "core.compression", "0")
	gittest.Git(t, repo.Bare, "config", "core.compression", "0")
	big := noise(size)
	// Moved blocks make a delta that copies backwards, then forwards.
	shuffled := big[size/4:size/2] + big[:size/8] + big[size/4*3:] + big[size/8:size/4]
	options := source.Options{URL: gittest.HTTP(t, repo).URL, CacheDir: t.TempDir()}
	for _, content := range []string{big, shuffled} {
		repo.Commit(files{"big": content})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		snapshot := pull(t, options)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > size/2 {
			t.Errorf("pulling %d bytes allocated %d", len(content), allocated)
		}
		wantFile(t, snapshot, "big", content)
	}
}

func TestScribblesAreUndoneOffline(t *testing.T) {
	repo := gittest.New(t)
	commit := repo.Commit(files{"d/f": "good"})
	server := gittest.HTTP(t, repo)
	cache := t.TempDir()
	dir := pull(t, source.Options{URL: server.URL, CacheDir: cache}).Dir()
	server.Close()
	for _, scribble := range []func(){
		func() { gittest.Write(t, dir, files{"d/extra/x.toml": "x"}) },
		func() { overwrite(t, dir+"/d/f", "evil") },
		func() { must(t, os.RemoveAll(dir+"/d")) },
		func() { overwrite(t, dir+"/../manifest.json", "{") },
	} {
		scribble()
		snapshot, err := source.Cached(cache, commit)
		must(t, err)
		wantFile(t, snapshot, "d/f", "good")
		must(t, snapshot.Close())
		if found := glob(t, dir+"/d/*"); len(found) != 1 {
			t.Fatalf("the snapshot holds %v", found)
		}
	}
	must(t, os.RemoveAll(cache+"/git"))
	overwrite(t, dir+"/d/f", "evil")
	_, err := source.Cached(cache, commit)
	wantError(t, err, "were changed")
	_, err = source.Cached(cache, "../git")
	wantError(t, err, "not a revision")
}

func TestADamagedGitCacheHeals(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(files{"stays": "same"})
	options := source.Options{URL: gittest.HTTP(t, repo).URL, CacheDir: t.TempDir()}
	pull(t, options)
	for _, pattern := range []string{"objects/pack/*.pack", "objects/pack/*.idx", "HEAD", "config", "shallow"} {
		paths := glob(t, options.CacheDir+"/git/*/"+pattern)
		if len(paths) == 0 {
			t.Fatalf("there is no %s to damage", pattern)
		}
		for _, path := range paths {
			overwrite(t, path, "[garbage")
		}
		wantFile(t, wantRevision(t, options, repo.Commit(files{"f": pattern})), "stays", "same")
	}
}

func TestTrim(t *testing.T) {
	must(t, source.Trim(filepath.Join(t.TempDir(), "none")))
	repo := gittest.New(t)
	cache := t.TempDir()
	first := wantRevision(t, source.Options{URL: repo.Work, CacheDir: cache}, repo.Commit(files{"f": "1"})).Revision()
	second := wantRevision(t, source.Options{URL: repo.Bare, CacheDir: cache}, repo.Commit(files{"f": "2"})).Revision()
	gittest.Write(t, cache, files{"tmp_hpt_killed/tree/f": "x"})
	count := func(snapshots, mirrors int) {
		t.Helper()
		if len(glob(t, cache+"/snapshots/*")) != snapshots || len(glob(t, cache+"/git/*")) != mirrors || len(glob(t, cache+"/*")) != 2 {
			t.Fatalf("want %d snapshots and %d git caches in:\n%s", snapshots, mirrors, gittest.State(t, cache))
		}
	}
	must(t, source.Trim(cache, first, second))
	count(2, 2)
	must(t, source.Trim(cache, second))
	count(1, 1)
	for i := range 100 {
		gittest.Write(t, glob(t, cache+"/git/*")[0], files{"objects/pack/" + strings.Repeat("a", i+1) + ".pack": ""})
	}
	must(t, source.Trim(cache, second))
	count(1, 0)
	wantFile(t, wantRevision(t, source.Options{URL: repo.Bare, CacheDir: cache}, second), "f", "2")
}
