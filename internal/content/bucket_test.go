package content

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/s3test"
)

func acme(server *s3test.Server) Bucket {
	return Bucket{URL: server.URL, Name: "acme", Region: s3test.Region, AccessKey: s3test.AccessKey, SecretKey: s3test.SecretKey}
}

// bucketRun declares the server's bucket acme as b.
func bucketRun(t *testing.T, server *s3test.Server, cacheDir string) *run {
	t.Helper()
	r := newRun(t, t.TempDir(), cacheDir)
	must(t, r.DeclareBucket("b", acme(server)))
	return r
}

func wantRequests(t *testing.T, server *s3test.Server, want int) {
	t.Helper()
	if got := server.Requests(); len(got) != want {
		t.Fatalf("%d requests, want %d: %.10q", len(got), want, got[:min(len(got), 10)])
	}
}

func unavailable(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusServiceUnavailable)
}
func silent(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestBucketRevalidatesOncePerStore(t *testing.T) {
	server, cache := s3test.Start(t, "acme"), t.TempDir()
	server.Put("acme", "motd", "one")
	first := bucketRun(t, server, cache)
	first.wantInfo("b://motd", Info{Size: 3})
	first.wantContent("b://motd", "one")
	wantRequests(t, server, 1)

	blob := filepath.Join(cache, blobEntry+sum("one"))
	before, err := os.Stat(blob)
	must(t, err)
	second := bucketRun(t, server, cache)
	second.wantContent("b://motd", "one")
	second.wantContent("b://motd", "one")
	wantRequests(t, server, 1)
	if after, err := os.Stat(blob); err != nil || !os.SameFile(before, after) {
		t.Errorf("an unchanged object was downloaded again (%v)", err)
	}

	server.Put("acme", "motd", "two")
	bucketRun(t, server, cache).wantContent("b://motd", "two")
	first.wantContent("b://motd", "one")
	wantRequests(t, server, 1)
}

func TestBucketPinned(t *testing.T) {
	server, cache := s3test.Start(t, "acme"), t.TempDir()
	server.Put("acme", "app", "one")
	bucketRun(t, server, cache).wantContent("b://app?sha256="+sum("one"), "one")
	server.Put("acme", "app", "two")
	wantRequests(t, server, 1)

	r := bucketRun(t, server, cache)
	r.wantContent("b://app?sha256="+sum("one"), "one")
	wantRequests(t, server, 0)
	_ = r.wantRefusal("b://app?sha256="+sum("three"), "cannot fetch b://app", sum("two"))
}

func TestBucketOutage(t *testing.T) {
	server, cache := s3test.Start(t, "acme"), t.TempDir()
	readAll := func(r *run) {
		r.wantInfo("b://keys", Info{IsDir: true})
		refs, err := r.Glob(t.Context(), r.ref("b://keys/*"))
		if err != nil || len(refs) != 20 {
			t.Fatalf("%d keys, %v", len(refs), err)
		}
		for _, ref := range refs {
			r.wantContent(ref.String(), ref.Path)
		}
	}
	for i := range 20 {
		server.Put("acme", fmt.Sprint("keys/", i), fmt.Sprint("keys/", i))
	}
	readAll(bucketRun(t, server, cache))
	server.Requests()

	for _, c := range []struct {
		fault    http.HandlerFunc
		answer   time.Duration
		requests int
		cause    string
	}{{silent, 500 * time.Millisecond, 1, "no answer within"}, {unavailable, time.Minute, 2, "503"}} {
		server.Fail(c.fault)
		r := bucketRun(t, server, cache)
		r.deadlines.Answer, r.outageBudget = c.answer, 100*time.Millisecond
		readAll(r)
		err := r.wantRefusal("b://never-read", server.URL+" is unavailable", c.cause)
		if errors.Is(err, fs.ErrNotExist) {
			t.Error("an outage passes for a missing object")
		}
		wantRequests(t, server, c.requests)
		if len(r.warnings) != 1 {
			t.Fatalf("warnings: %q", r.warnings)
		}
		wantError(t, errors.New(r.warnings[0]), server.URL, c.cause, "using cached content")
	}
}

func TestBucketDefiniteAnswerIsNoOutage(t *testing.T) {
	server, cache := s3test.Start(t, "acme"), t.TempDir()
	for _, key := range []string{"deleted", "forbidden"} {
		server.Put("acme", key, key)
		bucketRun(t, server, cache).wantContent("b://"+key, key)
	}
	server.Remove("acme", "deleted")
	r := bucketRun(t, server, cache)
	if err := r.wantRefusal("b://deleted", "no such object"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v is not fs.ErrNotExist", err)
	}
	if _, err := r.Stat(t.Context(), r.ref("b://deleted")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Stat: %v is not fs.ErrNotExist", err)
	}
	wrong := acme(server)
	wrong.SecretKey = "not-the-secret"
	must(t, r.DeclareBucket("b", wrong))
	_ = r.wantRefusal("b://forbidden", "secret key is wrong")

	server.Fail(unavailable)
	r = bucketRun(t, server, cache)
	_ = r.wantRefusal("b://deleted", "unavailable")
	_ = r.wantRefusal("b://forbidden", "unavailable")
}

func TestBucketRedeclaredUsesNoOldContent(t *testing.T) {
	server := s3test.Start(t, "acme", "other")
	server.Put("acme", "motd", "one")
	server.Put("other", "motd", "two")
	r, other := bucketRun(t, server, ""), acme(server)
	r.wantContent("b://motd", "one")
	other.Name = "other"
	must(t, r.DeclareBucket("b", other))
	r.wantContent("b://motd", "two")
}

func TestBucketListingPagesAndRevalidates(t *testing.T) {
	const count = 1005
	server, cache := s3test.Start(t, "acme"), t.TempDir()
	for i := range count {
		server.Put("acme", fmt.Sprintf("k/%04d", i), "same")
	}
	for _, want := range []struct {
		last     string
		requests int // two pages, and the objects that are new or changed
	}{{"same", 2 + 10}, {"same", 2}, {"changed", 2 + 1}} {
		server.Put("acme", "k/1004", want.last)
		r := bucketRun(t, server, cache)
		refs, err := r.Glob(t.Context(), r.ref("b://k/*"))
		if err != nil || len(refs) != count {
			t.Fatalf("%d matches, %v", len(refs), err)
		}
		for _, ref := range refs[count-10 : count-1] {
			r.wantContent(ref.String(), "same")
		}
		r.wantContent(refs[count-1].String(), want.last)
		wantRequests(t, server, want.requests)
	}
}

func TestBucketKeyCannotClimb(t *testing.T) {
	server := s3test.Start(t, "acme")
	// A server that keeps objects as files cannot hold this key; S3 can.
	server.Fail(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, "<ListBucketResult><Contents><Key>k/../../x</Key></Contents></ListBucketResult>")
	})
	r := bucketRun(t, server, "")
	_, err := r.Glob(t.Context(), r.ref("b://k/**"))
	wantError(t, err, "rename the object")
}
