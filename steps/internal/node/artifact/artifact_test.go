package artifact_test

import (
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/statcache"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/artifact"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func wantFile(t *testing.T, file artifact.File, err error, want string) {
	t.Helper()
	if text, _ := os.ReadFile(file.Path); err != nil || string(text) != want || file.SHA256 != digest(want) {
		t.Fatalf("got %+v holding %q, and error %v; want %q", file, text, err, want)
	}
}

func TestDownloads(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.URL.Path == "/cut" {
			w.Header().Set("Content-Length", "1000")
		}
		_, _ = io.WriteString(w, "disk"+r.URL.Path)
	}))
	defer server.Close()
	host, dir := steptest.NewHost(t), filepath.Join(t.TempDir(), "slot")
	slot := func(path, sha256 string) artifact.Cache {
		return artifact.Cache{Host: host.Host, Dir: dir, Ref: content.Ref{Origin: content.HTTP, Path: server.URL + path, SHA256: sha256}}
	}

	if file, err := slot("/one", "").Lookup(t.Context()); err != nil || file.Path != "" || requests.Load() != 0 {
		t.Fatalf("Look gave %+v, %v after %d requests", file, err, requests.Load())
	}
	for _, pin := range []string{"", "", digest("disk/one")} {
		file, err := slot("/one", pin).Fetch(t.Context())
		wantFile(t, file, err, "disk/one")
	}
	if host.Warned(digest("disk/one")); requests.Load() != 1 {
		t.Errorf("made %d requests, want 1", requests.Load())
	}

	for want, bad := range map[string]artifact.Cache{"update the digest": slot("/two", digest("other")), "cannot fetch": slot("/cut", "")} {
		if _, err := bad.Fetch(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q", err, want)
		}
	}
	file, err := slot("/one", "").Lookup(t.Context())
	wantFile(t, file, err, "disk/one")

	file, err = slot("/two", digest("disk/two")).Fetch(t.Context())
	wantFile(t, file, err, "disk/two")
	if entries, _ := os.ReadDir(dir); len(entries) != 2 {
		t.Errorf("the slot holds %v, want one file and its note", entries)
	}
}

func TestLocalFilesAreFollowed(t *testing.T) {
	host := steptest.NewHost(t)
	path := filepath.Join(host.Repo, "disk")
	for _, ref := range []content.Ref{{Origin: content.Host, Path: path}, {Origin: content.Repo, Path: "disk"}} {
		slot := artifact.Cache{Host: host.Host, Dir: filepath.Join(t.TempDir(), "slot"), Ref: ref}
		for _, text := range []string{"one", "other"} {
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			if err := slot.Refresh(t.Context()); err != nil {
				t.Fatal(err)
			}
			file, err := slot.Fetch(t.Context())
			if wantFile(t, file, err, text); (file.Path == path) != (ref.Origin == content.Host) {
				t.Errorf("%s is used at %s", ref, file.Path)
			}
		}
		slot.Ref.SHA256 = digest("one")
		if _, err := slot.Lookup(t.Context()); err == nil {
			t.Errorf("%s passed with a wrong digest", ref)
		}
	}
}

func TestAFullRunReadsALocalFileAgain(t *testing.T) {
	host, path := steptest.NewHost(t), filepath.Join(t.TempDir(), "disk")
	slot := artifact.Cache{Host: host.Host, Dir: t.TempDir(), Ref: content.Ref{Origin: content.Host, Path: path}}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.WriteFile(path, []byte("disk"), 0o600))
	info, err := os.Stat(path)
	must(err)
	for !host.FS.StatCache.MaySettle(statcache.VersionOfInfo(info)) {
		time.Sleep(20 * time.Millisecond)
	}
	must(slot.Refresh(t.Context()))

	// A wrong record stands for a change that has left no change time.
	note, err := os.ReadFile(slot.Dir + "/note.json")
	must(err)
	must(os.WriteFile(slot.Dir+"/note.json", []byte(strings.Replace(string(note), digest("disk"), digest("before"), 1)), 0o600))
	if file, err := slot.Lookup(t.Context()); err != nil || file.SHA256 != digest("before") {
		t.Errorf("an unchanged file was read again: got %+v and %v", file, err)
	}
	host.FS.StatCache = statcache.New()
	file, err := slot.Lookup(t.Context())
	wantFile(t, file, err, "disk")
}

func TestADownloadThatTheServerCompresses(t *testing.T) {
	var sent strings.Builder
	compressor := gzip.NewWriter(&sent)
	_, _ = io.WriteString(compressor, "disk")
	_ = compressor.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", r.URL.Path[1:])
		_, _ = io.WriteString(w, sent.String())
	}))
	defer server.Close()
	for _, c := range []struct{ encoding, pin, want string }{
		{"gzip", "", "disk"}, {"gzip", digest("disk"), "disk"}, {"gzip", digest(sent.String()), sent.String()}, {"binary", "", sent.String()},
	} {
		ref := content.Ref{Origin: content.HTTP, Path: server.URL + "/" + c.encoding, SHA256: c.pin}
		file, err := artifact.Cache{Host: steptest.NewHost(t).Host, Dir: t.TempDir(), Ref: ref}.Fetch(t.Context())
		wantFile(t, file, err, c.want)
	}
}
