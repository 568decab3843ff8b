package source_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"testing"

	"github.com/hpt-agent/hpt-agent/source"
)

// mockPrefix lists objects of one byte, and has serve answer the nth request for each.
// It returns the count of those requests as well.
func mockPrefix(t *testing.T, names []string, serve func(w http.ResponseWriter, name string, nth int)) (source.Options, func(name string) int) {
	t.Helper()
	var mu sync.Mutex
	requests := map[string]int{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("list-type") {
			body := "<ListBucketResult>"
			for _, name := range names {
				body += fmt.Sprintf("<Contents><Key>%s</Key><ETag>e</ETag><Size>1</Size></Contents>", name)
			}
			_, _ = io.WriteString(w, body+"</ListBucketResult>")
			return
		}
		mu.Lock()
		defer mu.Unlock()
		name := path.Base(r.URL.Path)
		requests[name]++
		w.Header().Set("Last-Modified", "Mon, 01 Jan 2001 00:00:00 GMT")
		w.Header().Set("ETag", `"e"`)
		serve(w, name, requests[name])
	}))
	t.Cleanup(server.Close)
	options := source.Options{
		URL: "s3://acme", S3: source.S3{Endpoint: server.URL, Region: "here"}, CacheDir: t.TempDir(),
		Getenv: func(name string) string { return files{"HOME": "/nonexistent"}[name] },
	}
	return options, func(name string) int {
		mu.Lock()
		defer mu.Unlock()
		return requests[name]
	}
}

func TestAThrottledObjectCostsNoOtherDownload(t *testing.T) {
	t.Parallel()
	recovered := make(chan struct{})
	options, requests := mockPrefix(t, []string{"fine", "brief", "long"}, func(w http.ResponseWriter, name string, nth int) {
		select {
		case <-recovered:
		default:
			if name == "long" || name == "brief" && nth <= 2 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}
		_, _ = io.WriteString(w, name[:1])
	})
	wantPullError(t, options, "503")
	close(recovered)
	snapshot := pull(t, options)
	for _, name := range []string{"fine", "brief", "long"} {
		wantFile(t, snapshot, name, name[:1])
	}
	if requests("fine") != 1 || requests("brief") != 3 {
		t.Errorf("the other objects were asked for %d and %d times", requests("fine"), requests("brief"))
	}
	if left := glob(t, options.CacheDir+"/partial*"); len(left) != 0 {
		t.Errorf("the cache holds %q", left)
	}
}

func TestObjectsThatTheServerUnpacks(t *testing.T) {
	t.Parallel()
	options, _ := mockPrefix(t, []string{"weak", "untagged", "cut"}, func(w http.ResponseWriter, name string, nth int) {
		w.Header().Set("ETag", `W/"e"`)
		if name == "untagged" {
			w.Header().Del("ETag")
		}
		_, _ = io.WriteString(w, "unpacked ")
		_ = http.NewResponseController(w).Flush()
		if name != "cut" || nth > 1 {
			_, _ = io.WriteString(w, name)
		}
	})
	snapshot := pull(t, options)
	for _, name := range []string{"weak", "untagged", "cut"} {
		wantFile(t, snapshot, name, "unpacked "+name)
	}
}
