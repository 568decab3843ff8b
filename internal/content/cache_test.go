package content

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/s3test"
)

func wantKept(t *testing.T, cache string, want map[string]bool) {
	t.Helper()
	for name, kept := range want {
		if _, err := os.Stat(filepath.Join(cache, name)); errors.Is(err, fs.ErrNotExist) == kept {
			t.Errorf("%s: want kept = %v, got %v", name, kept, err)
		}
	}
}

func TestCacheIsPrivateAndRepairsDamage(t *testing.T) {
	server, cache := s3test.Start(t, "acme"), filepath.Join(t.TempDir(), "cache")
	server.Put("acme", "key", "private")
	bucketRun(t, server, cache).wantContent("b://key", "private")
	if info, err := os.Stat(cache); err != nil || info.Mode().Perm() != 0o700 {
		t.Fatalf("the cache: %v, %v", info, err)
	}
	for _, kind := range []string{noteEntry, blobEntry} {
		files, _ := filepath.Glob(filepath.Join(cache, kind+"*"))
		if len(files) != 1 {
			t.Fatalf("entries: %q", files)
		}
		if info, err := os.Stat(files[0]); err != nil || info.Mode() != 0o600 {
			t.Errorf("%s: %v, %v", files[0], info, err)
		}
		must(t, os.WriteFile(files[0], []byte("damaged"), 0o600))
		server.Fail(unavailable)
		_ = bucketRun(t, server, cache).wantRefusal("b://key", "unavailable")
		server.Fail(nil)
		bucketRun(t, server, cache).wantContent("b://key", "private")
	}
}

func TestTemporaryCacheIsRemoved(t *testing.T) {
	r, temp := newRun(t, ".", ""), t.TempDir()
	t.Setenv("TMPDIR", temp)
	r.wantContent(pinned(echoServer(t), "app"), "app")
	during, _ := os.ReadDir(temp)
	must(t, r.Close())
	if after, _ := os.ReadDir(temp); len(during) != 1 || len(after) != 0 {
		t.Errorf("before Close %v, after %v", during, after)
	}
}

func TestCacheBounds(t *testing.T) {
	server, cache := echoServer(t), t.TempDir()
	plant := func(name string, size int64, age time.Duration) {
		file := filepath.Join(cache, name)
		must(t, os.WriteFile(file, []byte("app"), 0o600))
		must(t, os.Truncate(file, size))
		must(t, os.Chtimes(file, time.Time{}, time.Now().Add(-age)))
	}
	plant("blob-newer", maxCacheSize*2/3, time.Hour)
	plant("blob-older", maxCacheSize*2/3, 2*time.Hour)
	plant("note-recent", 1, maxCacheAge-time.Hour)
	plant("note-stale", 1, maxCacheAge+time.Hour)
	plant("not-ours", 1, 2*maxCacheAge)
	plant(blobEntry+sum("app"), 3, 2*maxCacheAge)
	// The second run shows that the first renewed what it used.
	for _, name := range []string{"app", "other"} {
		r := newRun(t, ".", cache)
		r.wantContent(pinned(server, name), name)
		must(t, r.Close())
		wantKept(t, cache, map[string]bool{
			"blob-newer": true, "blob-older": false, "note-recent": true, "note-stale": false,
			"not-ours": true, blobEntry + sum("app"): true,
		})
	}
}

func TestLeftoversGoOnlyWhenNobodyCanOwnThem(t *testing.T) {
	server, cache := echoServer(t), folderWith(t, "temp-killed", "temp-tree/file")
	first := newRun(t, ".", cache)
	first.wantContent(pinned(server, "a"), "a")
	wantKept(t, cache, map[string]bool{"temp-killed": false, "temp-tree": false})

	must(t, os.WriteFile(filepath.Join(cache, "temp-running"), nil, 0o600))
	second := newRun(t, ".", cache)
	second.wantContent(pinned(server, "b"), "b")
	must(t, second.Close())
	wantKept(t, cache, map[string]bool{"temp-running": true})
	must(t, first.Close())
	wantKept(t, cache, map[string]bool{"temp-running": false})
}

func TestCacheIsShared(t *testing.T) {
	server, cache := echoServer(t), t.TempDir()
	var users sync.WaitGroup
	for range 6 {
		r := newRun(t, ".", cache)
		users.Go(func() {
			for i := range 30 {
				name := fmt.Sprint("file", i)
				got, err := r.read(pinned(server, name))
				if err = errors.Join(err, r.Close()); err != nil || got != name {
					t.Errorf("%s holds %q, %v", name, got, err)
				}
			}
		})
	}
	users.Wait()
}
