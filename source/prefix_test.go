package source_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/s3test"
	"github.com/hpt-agent/hpt-agent/source"
)

// inBucket sets no region, so that it has to be found.
func inBucket(t *testing.T, key string) (*s3test.Server, source.Options) {
	t.Helper()
	server := s3test.Start(t, "acme")
	env := files{"AWS_ACCESS_KEY_ID": s3test.AccessKey, "AWS_SECRET_ACCESS_KEY": s3test.SecretKey}
	return server, source.Options{
		URL: "s3://acme/" + key, S3: source.S3{Endpoint: server.URL}, CacheDir: t.TempDir(),
		Getenv: func(name string) string { return env[name] },
	}
}

// downloads returns the keys that were asked for since the last call.
func downloads(server *s3test.Server) string {
	var keys []string
	for _, request := range server.Requests() {
		if !strings.Contains(request, "?") {
			keys = append(keys, strings.TrimPrefix(request, "GET /acme/"))
		}
	}
	slices.Sort(keys)
	return strings.Join(keys, " ")
}

// wantQuietPoll checks that a poll is the given number of requests, and no write.
func wantQuietPoll(t *testing.T, server *s3test.Server, options source.Options, want int) {
	t.Helper()
	server.Requests()
	before := gittest.State(t, options.CacheDir)
	if snapshot, err := tryPull(t, options); err == nil {
		must(t, snapshot.Close())
	}
	if got := server.Requests(); len(got) != want {
		t.Fatalf("a poll made the requests %q, want %d", got, want)
	}
	if after := gittest.State(t, options.CacheDir); after != before {
		t.Fatalf("a poll wrote:\n%s\nthen\n%s", before, after)
	}
}

func TestAPrefixDownloadsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	server, options := inBucket(t, "live")
	server.Put("acme", "live-old/x", "beside the prefix")
	wantPullError(t, options, "no object under that prefix")
	for key, text := range (files{"a": "1", "dir/b": "2", "dir/é +%20": "", "gone": "4", ".git/HEAD": "5", "empty/": ""}) {
		server.Put("acme", "live/"+key, text)
	}
	first := pull(t, options)
	wantFile(t, first, "dir/é +%20", "")
	wantQuietPoll(t, server, options, 1)

	server.Put("acme", "live/a", "changed")
	server.Remove("acme", "live/gone")
	second := pull(t, options)
	if got := downloads(server); got != "live/a" {
		t.Errorf("downloaded %q", got)
	}
	wantFile(t, first, "a", "1")
	wantFile(t, second, "a", "changed")
	wantFile(t, second, "dir/b", "2")
	if names, _ := fs.Glob(second.FS(), "*"); !slices.Equal(names, []string{"a", "dir"}) {
		t.Errorf("the snapshot holds %q", names)
	}

	trust(t, &options)
	wantPullError(t, options, "a prefix cannot be signed")
}

func TestAPrefixThatChangesIsReadAgain(t *testing.T) {
	t.Parallel()
	server, options := inBucket(t, "")
	for _, key := range []string{"a", "b", "c", "same"} {
		server.Put("acme", key, "old")
	}
	var once sync.Once
	server.Before(func(r *http.Request) {
		if r.URL.Path == "/acme/b" {
			once.Do(func() {
				server.Put("acme", "a", "new")
				server.Put("acme", "b", "new")
				server.Remove("acme", "c")
				server.Put("acme", "c/d", "new")
			})
		}
	})
	snapshot := pull(t, options)
	for _, name := range []string{"a", "b", "c/d"} {
		wantFile(t, snapshot, name, "new")
	}
	wantFile(t, snapshot, "same", "old")

	// Here each object is read as it was listed, and only the next listing differs.
	var listings atomic.Int32
	server.Before(func(r *http.Request) {
		if r.URL.Query().Has("list-type") {
			server.Put("acme", fmt.Sprint("more", listings.Add(1)), "x")
		}
	})
	server.Requests()
	wantPullError(t, options, "keeps changing")
	if got := downloads(server); got != "more1 more2 more3 more4" {
		t.Errorf("downloaded %q", got)
	}
	if left := append(glob(t, options.CacheDir+"/snapshots/*"), glob(t, options.CacheDir+"/tmp*")...); len(left) != 1 {
		t.Errorf("the cache holds %q", left)
	}
}

// The test server keeps objects as files, and so cannot hold most of these.
func TestUnsafeListingsAreRefusedBeforeAnyDownload(t *testing.T) {
	t.Parallel()
	server, options := inBucket(t, "p")
	options.S3.Region = s3test.Region
	for keys, want := range map[string]string{
		"p/../x:1": "forbidden path", "p//etc/x:1": "forbidden path", "p/a/./b:1": "forbidden path",
		"p/" + strings.Repeat("d/", 200) + "x:1": "forbidden path",
		"p/a:1 p/a/b/c:1":                        `"a" both as an object and as a folder`,
		"p/a:600000000 p/b:600000000":            "more than 1 GiB",
	} {
		server.Fail(func(w http.ResponseWriter, _ *http.Request) {
			body := "<ListBucketResult>"
			for entry := range strings.FieldsSeq(keys) {
				key, size, _ := strings.Cut(entry, ":")
				body += "<Contents><Key>" + key + "</Key><ETag>e</ETag><Size>" + size + "</Size></Contents>"
			}
			_, _ = w.Write([]byte(body + "</ListBucketResult>"))
		})
		wantPullError(t, options, want)
		if got := downloads(server); got != "" {
			t.Errorf("downloaded %q", got)
		}
	}
}
