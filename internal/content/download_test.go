package content

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

// echoServer answers /NAME with NAME.
func echoServer(t *testing.T) *httptest.Server {
	return serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path[1:]) })
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func pinned(server *httptest.Server, name string) string {
	return server.URL + "/" + name + "?sha256=" + sum(name)
}

func TestURLIsFetchedOnce(t *testing.T) {
	server, cache := echoServer(t), t.TempDir()
	newRun(t, ".", cache).wantContent(pinned(server, "app"), "app")
	server.Close()
	r := newRun(t, ".", cache)
	r.wantContent(pinned(server, "app"), "app")
	r.wantInfo(pinned(server, "app"), Info{Size: 3})
	if r.warnings != nil {
		t.Errorf("a pinned copy drew %q", r.warnings)
	}
}

func TestURLFailuresLeaveNothing(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/missing":
			http.NotFound(w, r)
		case "/cut":
			w.Header().Set("Content-Length", "100")
		}
		_, _ = io.WriteString(w, "wrong")
	})
	cache := t.TempDir()
	r := newRun(t, ".", cache)
	_ = r.wantRefusal(server.URL+"/app", "needs a digest")
	_ = r.wantRefusal(pinned(server, "app"), sum("wrong"), sum("app"))
	_ = r.wantRefusal(pinned(server, "cut"), "closed early")
	address := strings.Replace(server.URL, "://", "://me:hunter2@", 1) + "/missing?token=hunter2&sha256=" + sum("")
	if err := r.wantRefusal(address, "404"); !errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a missing file gives %v", err)
	}
	if entries, err := os.ReadDir(cache); err != nil || len(entries) > 0 {
		t.Errorf("the cache holds %v, %v", entries, err)
	}
}

func TestTextDownloadIsBounded(t *testing.T) {
	endless := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for block := make([]byte, 1<<16); ; {
			if _, err := w.Write(block); err != nil {
				return
			}
		}
	})
	r := newRun(t, ".", "")
	_, err := r.ReadText(t.Context(), r.ref(pinned(endless, "site.toml")))
	wantError(t, err, "site.toml", "limit of 32 MiB")
}

func BenchmarkOpenCached(b *testing.B) {
	text := strings.Repeat("x", 64<<20)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }))
	defer server.Close()
	s, ref := &Store{}, Ref{Origin: HTTP, Path: server.URL, SHA256: sum(text)}
	defer s.Close()
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		file, err := s.Open(b.Context(), ref)
		if err != nil {
			b.Fatal(err)
		}
		_ = file.Close()
	}
}
