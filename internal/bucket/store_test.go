package bucket

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/s3test"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

func openStore(t *testing.T, endpoint, url string) Store {
	t.Helper()
	keys := map[string]string{"AWS_ACCESS_KEY_ID": s3test.AccessKey, "AWS_SECRET_ACCESS_KEY": s3test.SecretKey}
	store, err := Access{Endpoint: endpoint, Region: s3test.Region, Getenv: func(name string) string { return keys[name] }}.OpenStore(url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(store.Close)
	return store
}

func onEachStore(t *testing.T, test func(*testing.T, Store)) {
	t.Run("s3", func(t *testing.T) { test(t, openStore(t, s3test.Start(t, "fleet").URL, "s3://fleet/prod")) })
	t.Run("folder", func(t *testing.T) { test(t, openStore(t, "", "file://"+t.TempDir())) })
}

func TestAStoreKeepsListsAndDeletesObjects(t *testing.T) {
	onEachStore(t, func(t *testing.T, store Store) {
		ctx := t.Context()
		lists := func(prefix string, recursive bool, want ...string) {
			t.Helper()
			objects, err := store.List(ctx, prefix, recursive)
			var keys []string
			for _, object := range objects {
				keys = append(keys, object.Key)
			}
			if err != nil || !slices.Equal(keys, want) {
				t.Fatalf("under %q: got %v, %v; want %v", prefix, keys, err, want)
			}
		}
		lists("a/", true)
		for _, key := range []string{"a/one", "a/b/two", "a/b%2Fc", "ab"} {
			if err := store.Put(ctx, key, []byte(key)); err != nil {
				t.Fatal(err)
			}
		}
		lists("a/", false, "a/b%2Fc", "a/one")
		lists("a/o", true, "a/one")
		lists("a/b/", true, "a/b/two")
		lists("", false, "ab")
		read, err := Read(ctx, store, "a/one", 100)
		listed, _ := store.List(ctx, "a/one", false)
		if err != nil || string(read.Data) != "a/one" || read.ETag != listed[0].ETag || read.Modified.IsZero() {
			t.Fatalf("read %+v, %v; listed %+v", read, err, listed)
		}
		if _, _, err := store.Get(ctx, "a/one", read.ETag); !errors.Is(err, ErrNotModified) {
			t.Fatalf("an unchanged object gave %v", err)
		}
		if err := errors.Join(store.Delete(ctx, "a/b/two"), store.Delete(ctx, "a/b/two")); err != nil {
			t.Fatal(err)
		}
		if _, _, err := store.Get(ctx, "a/b/two", ""); !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("a deleted object gave %v", err)
		}
	})
}

func TestSwapsThatRaceLoseNoUpdate(t *testing.T) {
	const writers, each = 6, 8
	onEachStore(t, func(t *testing.T, store Store) {
		var all sync.WaitGroup
		for writer := range writers {
			all.Go(func() {
				for made := 0; made < each; {
					old, err := Read(t.Context(), store, "leases/count", 1000)
					if err != nil {
						continue // the server may cut a read short that meets a write
					}
					switch err := store.Swap(t.Context(), "leases/count", old, append(slices.Clone(old.Data), strconv.Itoa(writer)...)); {
					case err == nil:
						made++
					case !errors.Is(err, ErrConflict):
						t.Error(err)
						return
					}
				}
			})
		}
		all.Wait()
		if last, err := Read(t.Context(), store, "leases/count", 1000); err != nil || len(last.Data) != writers*each {
			t.Fatalf("got %q, %v; want %d digits", last.Data, err, writers*each)
		}
	})
}

func TestAServerThatIgnoresAConditionIsRefused(t *testing.T) {
	server := s3test.Start(t, "fleet")
	for _, ignored := range []string{"If-None-Match", "If-Match"} {
		server.Fail(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get(ignored) == "" {
				w.WriteHeader(http.StatusPreconditionFailed)
			}
		})
		server.Requests()
		err := openStore(t, server.URL, "s3://fleet").Swap(t.Context(), "leases/db", Version{}, []byte("mine"))
		if !errors.Is(err, ErrUnconditional) || slices.Contains(server.Requests(), "PUT /fleet/leases/db") {
			t.Errorf("without %s: %v", ignored, err)
		}
	}
}

func TestAnOldBodyUnderANewETagIsNotSwapped(t *testing.T) {
	server := s3test.Start(t, "fleet")
	store := openStore(t, server.URL, "s3://fleet")
	server.Put("fleet", "leases/db", "new")
	torn, _ := Read(t.Context(), store, "leases/db", 10)
	torn.Data = []byte("old")
	if err := store.Swap(t.Context(), "leases/db", torn, []byte("old and mine")); !errors.Is(err, ErrConflict) || server.Get("fleet", "leases/db") != "new" {
		t.Fatalf("got %v", err)
	}
}

func TestAWriterThatStalledInAFolderIsEvictedAndCannotWriteLater(t *testing.T) {
	dir := t.TempDir()
	stalled := filepath.Join(dir, lockOf("leases/db"), "token")
	if err := errors.Join(os.MkdirAll(filepath.Dir(stalled), 0o700), os.WriteFile(stalled, []byte("late"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if err := folder(dir).Swap(t.Context(), "leases/db", Version{}, []byte("mine")); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(stalled, filepath.Join(dir, "leases/db")); err == nil {
		t.Fatal("the evicted writer has made its write")
	}
}

func TestAFolderThatIsMissingOrHangsIsAnOutage(t *testing.T) {
	missing := folder(filepath.Join(t.TempDir(), "unmounted"))
	_, listErr := missing.List(t.Context(), "hosts/", false)
	for _, err := range []error{listErr, missing.Put(t.Context(), "hosts/a", nil)} {
		if !transfer.IsOutage(err) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v", err)
		}
	}
	dead, back := folder(t.TempDir()), make(chan struct{})
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := dead.use(ctx, func(*os.Root) error { <-back; return nil }); !transfer.IsOutage(err) {
		t.Errorf("got %v", err)
	}
	close(back)
	if err := dead.Put(t.Context(), "hosts/a", nil); err != nil {
		t.Errorf("after the outage: %v", err)
	}
}

func TestAFolderFollowsNoLinkOutOfItself(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	if err := os.Symlink(outside, filepath.Join(dir, "hosts")); err != nil {
		t.Fatal(err)
	}
	err := folder(dir).Put(t.Context(), "hosts/a", nil)
	if left, _ := os.ReadDir(outside); err == nil || len(left) > 0 {
		t.Fatalf("got %v, and outside %v", err, left)
	}
}
