package content

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

const gitToken = "the-git-token"

// A gitServer serves one repository to those who have gitToken, and can fail.
type gitServer struct {
	*gittest.Repo
	t        *testing.T
	url      string
	requests atomic.Int32
	fault    atomic.Pointer[http.HandlerFunc]
}

// startGit commits motd, and files that each hold their own name.
func startGit(t *testing.T, names ...string) *gitServer {
	g := &gitServer{Repo: gittest.New(t), t: t}
	files := map[string]string{"motd": "one"}
	for _, name := range names {
		files[name] = name
	}
	g.Commit(files)
	backend := gittest.Backend(t, g.Repo)
	g.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		g.requests.Add(1)
		if fault := g.fault.Load(); fault != nil {
			_, _ = io.Copy(io.Discard, r.Body) // or the server would not see the client hang up
			(*fault)(w, r)
		} else if _, token, _ := r.BasicAuth(); token != gitToken {
			w.WriteHeader(http.StatusUnauthorized)
		} else {
			backend.ServeHTTP(w, r)
		}
	}).URL + "/" + filepath.Base(g.Bare)
	return g
}

func (g *gitServer) fail(fault http.HandlerFunc) { g.fault.Store(&fault) }

// run declares the repository as g.
func (g *gitServer) run(cacheDir, ref string) *run {
	r := newRun(g.t, ".", cacheDir)
	must(g.t, r.DeclareGit("g", Git{URL: g.url, Ref: ref, Token: gitToken}))
	return r
}

func (g *gitServer) wantRequests(want int32) {
	g.t.Helper()
	if got := g.requests.Swap(0); got != want {
		g.t.Fatalf("%d requests, want %d", got, want)
	}
}

func TestGlobGit(t *testing.T) {
	checkGlobs(startGit(t, globFiles()...).run("", ""), "g://")
}

func TestGitFollowsItsRefBetweenRuns(t *testing.T) {
	g, cache := startGit(t, "other"), t.TempDir()
	first := g.run(cache, "main")
	first.wantContent("g://motd", "one")
	g.requests.Store(0)
	second := g.run(cache, "main")
	second.wantContent("g://motd", "one")
	second.wantContent("g://other", "other")
	must(t, second.Close())
	g.wantRequests(1)

	g.Commit(map[string]string{"motd": "two"})
	third := g.run(cache, "main")
	third.wantContent("g://motd", "two")
	must(t, third.Close())
	first.wantContent("g://motd", "one")
	must(t, first.Close())

	last := g.run(cache, "main")
	last.wantContent("g://motd?sha256="+sum("two"), "two")
	_ = last.wantRefusal("g://motd?sha256="+sum("one"), "its sha256 is")
	must(t, last.Close())
	if copies, _ := doublestar.Glob(os.DirFS(cache), "**/motd"); len(copies) != 1 {
		t.Errorf("the cache keeps %q; want one commit", copies)
	}
}

func TestGitCommitNeedsNoNetwork(t *testing.T) {
	g, cache := startGit(t), t.TempDir()
	commit := g.Git("rev-parse", "HEAD")
	g.Commit(map[string]string{"motd": "two"})
	g.run(cache, commit).wantContent("g://motd", "one")
	g.requests.Store(0)
	g.run(cache, commit).wantContent("g://motd", "one")
	g.wantRequests(0)
}

func TestGitOutage(t *testing.T) {
	g, cache := startGit(t), t.TempDir()
	g.run(cache, "").wantContent("g://motd", "one")
	g.requests.Store(0)
	g.fail(silent)
	r := g.run(cache, "")
	r.deadlines.Stall, r.outageBudget = 500*time.Millisecond, 100*time.Millisecond
	r.wantContent("g://motd", "one")
	must(t, r.DeclareGit("uncached", Git{URL: g.url + "/other"}))
	_ = r.wantRefusal("uncached://motd", "unavailable")
	g.wantRequests(1)
	if len(r.warnings) != 1 {
		t.Errorf("warnings: %q", r.warnings)
	}
}

func TestGitRefusalIsNoOutage(t *testing.T) {
	g, cache := startGit(t), t.TempDir()
	r := g.run(cache, "")
	r.wantContent("g://motd", "one")
	if err := r.wantRefusal("g://missing", "[git.g]"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v is not fs.ErrNotExist", err)
	}
	_ = g.run(cache, "no-branch").wantRefusal("g://motd", "no-branch")
	must(t, r.DeclareGit("g", Git{URL: g.url, Token: "hunter2"}))
	if err := r.wantRefusal("g://motd", "cannot fetch g://motd"); strings.Contains(err.Error(), "hunter2") {
		t.Errorf("%q shows the token", err)
	}
	g.fail(unavailable)
	_ = g.run(cache, "").wantRefusal("g://motd", "unavailable")
}

func TestGitLinkCannotLeadOutside(t *testing.T) {
	g, outside := startGit(t), folderWith(t, "private")
	for name, target := range map[string]string{"inside": "motd", "absolute": outside, "up": ".."} {
		must(t, os.Symlink(target, filepath.Join(g.Work, name)))
	}
	g.Commit(map[string]string{"motd": "two"})
	r := newRun(t, ".", "")
	must(t, r.DeclareGit("g", Git{URL: g.Bare}))
	r.wantContent("g://inside", "two")
	_ = r.wantRefusal("g://absolute/private", "escapes")
	_ = r.wantRefusal("g://up", "escapes")
	_, err := r.Glob(t.Context(), r.ref("g://absolute/*"))
	wantError(t, err, "cannot list")
}

func TestGitCacheIsShared(t *testing.T) {
	g, cache := startGit(t), t.TempDir()
	var users sync.WaitGroup
	for range 4 {
		r := g.run(cache, "")
		users.Go(func() {
			got, err := r.read("g://motd")
			if err = errors.Join(err, r.Close()); err != nil || got != "one" {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
	users.Wait()
}

func TestGitOverSSH(t *testing.T) {
	server, home := gittest.SSH(t, startGit(t).Repo), t.TempDir()
	key, err := os.ReadFile(server.Key)
	must(t, err)
	known, err := os.ReadFile(server.KnownHosts)
	must(t, err)
	gittest.Write(t, home, map[string]string{".ssh/known_hosts": string(known)})
	t.Setenv("HOME", home)
	for _, given := range []string{string(key), server.Key} {
		r := newRun(t, ".", "")
		must(t, r.DeclareGit("g", Git{URL: server.URL, SSHKey: given}))
		r.wantContent("g://motd", "one")
		if r.Secrets.Redact(string(key)) == string(key) {
			t.Error("the key is not known as a secret")
		}
	}
}
