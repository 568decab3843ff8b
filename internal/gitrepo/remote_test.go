package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/repo.git"
}

func record(handler http.Handler, r *http.Request) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, r)
	return recorder
}

// eachVersion runs a test against a server of each version of the protocol.
func eachVersion(t *testing.T, test func(*testing.T, version)) {
	t.Run("v0", func(t *testing.T) { test(t, version0) })
	t.Run("v2", func(t *testing.T) { test(t, version2) })
}

// rewriting serves repo, but lets send write the body of each reply. A fetch comes as a POST,
// and anything else as a GET.
func rewriting(t *testing.T, repo *gittest.Repo, spoken version, send func(w http.ResponseWriter, r *http.Request, body []byte)) URL {
	t.Helper()
	backend := gittest.Backend(t, repo)
	return parse(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		asked, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(asked))
		r.Header.Set(protocolHeader, string(spoken))
		reply := record(backend, r)
		w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
		if bytes.Contains(asked, []byte("command=ls-refs")) {
			r.Method = http.MethodGet
		}
		send(w, r, reply.Body.Bytes())
	}))
}

func export(t *testing.T, cache Cache, remote Remote) (string, error) {
	t.Helper()
	tree, err := Mirror{Cache: cache, Remote: remote}.Export(t.Context())
	if err != nil {
		return "", err
	}
	defer tree.Close()
	content, err := fs.ReadFile(tree, "f")
	return string(content), err
}

func oneCommit(t *testing.T) *gittest.Repo {
	t.Helper()
	repo := gittest.New(t)
	repo.Commit(map[string]string{"f": "one"})
	return repo
}

func TestASilentServerIsUnreachable(t *testing.T) {
	repo := oneCommit(t)
	ssh := gittest.SSH(t, repo)
	credentials, err := CredentialFiles{SSHKey: ssh.Key, KnownHosts: ssh.KnownHosts}.Load(parse(t, ssh.URL))
	if err != nil {
		t.Fatal(err)
	}
	ssh.Configure("ForceCommand cat >/dev/null")
	silent := gittest.Silent(t)
	midway := rewriting(t, repo, version2, func(w http.ResponseWriter, r *http.Request, body []byte) {
		if r.Method == http.MethodGet {
			_, _ = w.Write(body)
			return
		}
		_, _ = w.Write(body[:len(body)/2])
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	for _, url := range []URL{parse(t, "http://"+silent+"/a"), parse(t, "https://"+silent+"/a"), parse(t, "ssh://"+silent+"/a"), parse(t, ssh.URL), midway} {
		_, err := export(t, Cache{Dir: t.TempDir()}, Remote{URL: url, Credentials: credentials, Stall: 300 * time.Millisecond})
		if !errors.Is(err, ErrUnreachable) || !strings.HasSuffix(err.Error(), " 300ms") {
			t.Errorf("%s: got %v", url, err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		_, err = Mirror{Cache: Cache{Dir: t.TempDir()}, Remote: Remote{URL: url, Credentials: credentials}}.Export(ctx)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s with a deadline: got %v", url, err)
		}
	}
}

func TestASlowTransferIsNoStall(t *testing.T) {
	url := rewriting(t, oneCommit(t), version2, func(w http.ResponseWriter, r *http.Request, body []byte) {
		for i := range body {
			_, _ = w.Write(body[i : i+1])
			if r.Method == http.MethodPost {
				_ = http.NewResponseController(w).Flush()
				time.Sleep(3 * time.Second / time.Duration(len(body)))
			}
		}
	})
	if got, err := export(t, Cache{Dir: t.TempDir()}, Remote{URL: url, Stall: 2 * time.Second}); got != "one" {
		t.Fatal(got, err)
	}
}

func TestAServerWithFewCapabilities(t *testing.T) { eachVersion(t, testFewCapabilities) }

func testFewCapabilities(t *testing.T, spoken version) {
	repo := oneCommit(t)
	url := rewriting(t, repo, spoken, func(w http.ResponseWriter, _ *http.Request, body []byte) {
		for _, name := range []string{" shallow ", " side-band-64k ", " ofs-delta ", " multi_ack_detailed "} {
			body = bytes.Replace(body, []byte(name), []byte(" x"+name[2:]), 1)
		}
		_, _ = w.Write(bytes.Replace(body, []byte("fetch=shallow"), []byte("fetch=xhallow"), 1))
	})
	cache := Cache{Dir: t.TempDir()}
	for i := range 3 {
		want := strings.Repeat("a line\n", 100) + fmt.Sprint(i)
		repo.Commit(map[string]string{"f": want + "?"})
		repo.Commit(map[string]string{"f": want})
		if got, err := export(t, cache, Remote{URL: url}); got != want {
			t.Fatal(got, err)
		}
	}
	if count := gittest.Git(t, cache.Dir+"/"+mirrorName(url, ""), "rev-list", "--count", "HEAD"); count != "7" {
		t.Fatalf("%s commits were fetched, want all 7", count)
	}
}

// Azure DevOps has no ofs-delta, no include-tag and no way to ask for any commit.
func TestAServerThatInsistsOnMultiAck(t *testing.T) {
	repo := oneCommit(t)
	backend := gittest.Backend(t, repo)
	url := parse(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		asked, _ := io.ReadAll(r.Body)
		if !strings.HasPrefix(r.UserAgent(), "git/") || (r.Method == http.MethodPost && !bytes.Contains(asked, []byte(" multi_ack"))) {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(asked))
		r.Header.Del(protocolHeader)
		reply := record(backend, r)
		w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
		_, _ = strings.NewReplacer(" ofs-delta ", " xfs-delta ", " include-tag ", " xnclude-tag ").WriteString(w, reply.Body.String())
	}))
	cache := Cache{Dir: t.TempDir()}
	for i := range 3 {
		want := strings.Repeat("a line\n", 100) + fmt.Sprint(i)
		repo.Commit(map[string]string{"f": want})
		if got, err := export(t, cache, Remote{URL: url}); got != want {
			t.Fatal(got, err)
		}
	}
	if packs := cache.list(mirrorName(url, "") + "/objects/pack"); len(packs) != 6 {
		t.Errorf("got %q, want three packs with their indexes", packs)
	}
}

func TestARefusedFetchGivesTheServersReason(t *testing.T) { eachVersion(t, testRefusedFetch) }

func testRefusedFetch(t *testing.T, spoken version) {
	url := rewriting(t, oneCommit(t), spoken, func(w http.ResponseWriter, r *http.Request, body []byte) {
		if r.Method == http.MethodPost {
			body = []byte(map[version]string{version0: flushPacket}[spoken] + "0012ERR over quota")
		}
		_, _ = w.Write(body)
	})
	if _, err := export(t, Cache{Dir: t.TempDir()}, Remote{URL: url}); err == nil || err.Error() != "cannot fetch: over quota" {
		t.Fatal(err)
	}
}

func TestABrokenPackIsRefusedAndCostsNothingCached(t *testing.T) { eachVersion(t, testBrokenPack) }

func testBrokenPack(t *testing.T, spoken version) {
	repo := oneCommit(t)
	var fault atomic.Int32
	url := rewriting(t, repo, spoken, func(w http.ResponseWriter, r *http.Request, body []byte) {
		if r.Method == http.MethodPost && fault.Load() == 1 {
			body[len(body)-40] ^= 1
		} else if r.Method == http.MethodPost && fault.Load() == 2 {
			body = body[:len(body)-40]
		}
		_, _ = w.Write(body)
	})
	cache := Cache{Dir: t.TempDir()}
	if _, err := export(t, cache, Remote{URL: url}); err != nil {
		t.Fatal(err)
	}
	repo.Commit(map[string]string{"f": "two"})
	for fault.Add(1) <= 2 {
		if got, err := export(t, cache, Remote{URL: url}); err == nil {
			t.Fatalf("fault %d went unnoticed: %q", fault.Load(), got)
		}
		last, err := cache.Open(cache.lastRevision(mirrorName(url, "")))
		if err != nil || last.Revision() != repo.Git("rev-parse", "HEAD~") {
			t.Fatal(last, err)
		}
		_ = last.Close()
	}
}
