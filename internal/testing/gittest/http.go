package gittest

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
)

// Token is what an HTTPS server takes as the password, for any user.
const Token = "tok-5d1c9e77b0a4"

// An HTTPServer is `git http-backend` on loopback. It ends with the test.
type HTTPServer struct {
	// URL is that of the repository.
	URL string
	// CAFile and TokenFile are set for HTTPS.
	CAFile, TokenFile string

	server          *httptest.Server
	requests, bytes atomic.Int64
	onlyV0          atomic.Bool
}

// HTTP serves repo and its siblings to anyone, in the clear.
func HTTP(t testing.TB, repo *Repo) *HTTPServer {
	t.Helper()
	s := newHTTPServer(t, Backend(t, repo))
	s.server.Start()
	s.URL = s.server.URL + "/" + filepath.Base(repo.Bare)
	return s
}

// HTTPS serves them with a private certificate, to those who have Token.
func HTTPS(t testing.TB, repo *Repo) *HTTPServer {
	t.Helper()
	backend := Backend(t, repo)
	s := newHTTPServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != Token {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			http.Error(w, "wrong token "+password, http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	s.server.StartTLS()
	dir := t.TempDir()
	s.URL = s.server.URL + "/" + filepath.Base(repo.Bare)
	s.CAFile, s.TokenFile = filepath.Join(dir, "ca.pem"), filepath.Join(dir, "token")
	must(t, os.WriteFile(s.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.server.Certificate().Raw}), 0o644))
	must(t, os.WriteFile(s.TokenFile, []byte(Token+"\n"), 0o600))
	return s
}

// Backend returns the bare handler, for a test that puts a fault in front of it.
func Backend(t testing.TB, repo *Repo) http.Handler {
	t.Helper()
	git, err := exec.LookPath("git")
	must(t, err)
	return &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Stderr: io.Discard, Logger: log.New(io.Discard, "", 0),
		Env: append(environment(), "GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT="+filepath.Dir(repo.Bare)),
	}
}

func newHTTPServer(t testing.TB, handler http.Handler) *HTTPServer {
	s := &HTTPServer{}
	s.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		if s.onlyV0.Load() {
			r.Header.Del("Git-Protocol")
		}
		handler.ServeHTTP(countingWriter{ResponseWriter: w, count: &s.bytes}, r)
	}))
	s.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(s.Close)
	return s
}

// OnlyV0 sets whether the server ignores an offer of protocol version 2.
func (s *HTTPServer) OnlyV0(only bool) { s.onlyV0.Store(only) }

// Requests returns how many have come. A greeting, a listing and a fetch are one each.
// In version 0, the greeting is the listing.
func (s *HTTPServer) Requests() int { return int(s.requests.Load()) }

// Sent returns the size of all replies so far.
func (s *HTTPServer) Sent() int { return int(s.bytes.Load()) }

// Close makes the server unreachable.
func (s *HTTPServer) Close() { s.server.Close() }

type countingWriter struct {
	http.ResponseWriter
	count *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.count.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}
