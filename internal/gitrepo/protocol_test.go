package gitrepo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

// addPullRequests gives the repository as many refs as a busy forge does.
func addPullRequests(t *testing.T, repo *gittest.Repo, count int) {
	t.Helper()
	var refs strings.Builder
	commit := repo.Git("rev-parse", "HEAD")
	for i := range count {
		fmt.Fprintf(&refs, "%s refs/pull/%05d/head\n", commit, i)
	}
	gittest.Write(t, repo.Bare, map[string]string{"packed-refs": refs.String()})
}

func wantExport(t *testing.T, cache Cache, remote Remote, want string) {
	t.Helper()
	if got, err := export(t, cache, remote); got != want {
		t.Fatalf("got %q (%v), want %q", got, err, want)
	}
}

func TestAPollIsOneSmallRequestWhateverRefsThereAre(t *testing.T) {
	repo := oneCommit(t)
	addPullRequests(t, repo, 5000)
	server := gittest.HTTP(t, repo)
	cache, remote := Cache{Dir: t.TempDir()}, Remote{URL: parse(t, server.URL)}
	wantExport(t, cache, remote, "one")
	requests, sent := server.Requests(), server.Sent()
	wantExport(t, cache, remote, "one")
	if requests, sent = server.Requests()-requests, server.Sent()-sent; requests != 1 || sent > 100 || server.Sent() > 2000 {
		t.Errorf("a poll took %d requests and %d bytes, and both pulls %d bytes", requests, sent, server.Sent())
	}
}

func TestEveryTransportListsOnlyTheRefThatIsAskedFor(t *testing.T) {
	repo := oneCommit(t)
	addPullRequests(t, repo, 10)
	repo.Git("tag", "-a", "-m", "release", "v1")
	commit := repo.Commit(map[string]string{"f": "two"})
	gittest.Git(t, repo.Bare, "pack-refs", "--all")
	ssh := gittest.SSH(t, repo)
	for _, url := range []string{gittest.HTTP(t, repo).URL, ssh.URL, repo.Bare} {
		remote, err := CredentialFiles{SSHKey: ssh.Key, KnownHosts: ssh.KnownHosts}.Remote(parse(t, url), nil)
		if err != nil {
			t.Fatal(err)
		}
		session, err := remote.Connect(t.Context(), "main")
		if err != nil {
			t.Fatal(err)
		}
		target, err := session.Resolve()
		if err != nil || target.Commit.String() != commit || len(session.listing.refs) != 1 {
			t.Errorf("%s lists %v (%v)", url, session.listing.refs, err)
		}
		// The conversation goes on after a pack.
		_, fetchErr := session.Fetch(t.Context(), emptyRepository(t), target, 0)
		tags, err := session.Tags(t.Context())
		if err := errors.Join(fetchErr, err, session.Close()); err != nil || tags[TagPrefix+"v1"].String() != repo.Git("rev-parse", "v1") {
			t.Errorf("%s has the tags %v (%v)", url, tags, err)
		}
	}
}

func TestAServerMayChangeItsVersion(t *testing.T) {
	repo := oneCommit(t)
	server := gittest.HTTP(t, repo)
	cache, remote := Cache{Dir: t.TempDir()}, Remote{URL: parse(t, server.URL)}
	for i, onlyV0 := range []bool{false, true, false} {
		server.OnlyV0(onlyV0)
		want := fmt.Sprint(i)
		repo.Commit(map[string]string{"f": want})
		wantExport(t, cache, remote, want)
		before := server.Requests()
		wantExport(t, cache, remote, want)
		if got := server.Requests() - before; got != 1 {
			t.Errorf("poll %d took %d requests", i, got)
		}
	}
}

func TestARepositoryMayMoveBetweenPolls(t *testing.T) {
	repo := oneCommit(t)
	backend, elsewhere := gittest.Backend(t, repo), gittest.HTTP(t, repo)
	var moved atomic.Bool
	remote := Remote{URL: parse(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if moved.Load() {
			http.Redirect(w, r, elsewhere.URL+strings.TrimPrefix(r.RequestURI, "/repo.git"), http.StatusMovedPermanently)
		} else {
			backend.ServeHTTP(w, r)
		}
	}))}
	cache := Cache{Dir: t.TempDir()}
	wantExport(t, cache, remote, "one")
	moved.Store(true)
	repo.Commit(map[string]string{"f": "two"})
	wantExport(t, cache, remote, "two")
}

func TestAListingThatIsCutShortIsNoListing(t *testing.T) {
	url := rewriting(t, oneCommit(t), version2, func(w http.ResponseWriter, _ *http.Request, body []byte) {
		if bytes.Contains(body, []byte("symref-target")) {
			body = bytes.TrimSuffix(body, []byte(flushPacket))
		}
		_, _ = w.Write(body)
	})
	if _, err := (Remote{URL: url}).Connect(t.Context(), ""); !errors.Is(err, errReplyIsCut) {
		t.Fatal(err)
	}
}

func TestACommitIsSearchedForOnAServerThatHandsOutOnlyTips(t *testing.T) {
	repo := oneCommit(t)
	buried := repo.Git("rev-parse", "HEAD")
	repo.Commit(map[string]string{"f": "two"})
	backend := gittest.Backend(t, repo)
	url := parse(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		asked, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(asked)); !bytes.Contains(asked, []byte("want "+buried)) {
			backend.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
		_, _ = w.Write(appendPacket(nil, "ERR want "+buried+" not valid"))
	}))
	tree, err := Mirror{Cache: Cache{Dir: t.TempDir()}, Remote: Remote{URL: url}, Ref: buried}.Export(t.Context())
	if err != nil || tree.Revision() != buried {
		t.Fatal(tree, err)
	}
	_ = tree.Close()
}
