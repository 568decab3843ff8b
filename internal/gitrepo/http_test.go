package gitrepo

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func redirectTo(base string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, base+"/info/refs?"+r.URL.RawQuery, http.StatusMovedPermanently)
	}
}

func TestCredentialsNeedTLSBeyondLoopback(t *testing.T) {
	for text, token := range map[string]string{"http://git.example.com/a": "x", "http://me:x@git.example.com/a": "", "http://x@localhost.example.com/a": ""} {
		if _, err := newHTTPTransport(t.Context(), Remote{URL: parse(t, text), Credentials: Credentials{Token: token}}); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestCredentialsFollowOnlyARedirectWithinTheServer(t *testing.T) {
	backend := gittest.Backend(t, oneCommit(t))
	elsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token reached another server")
		}
		backend.ServeHTTP(w, r)
	})
	renamed := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, token, _ := r.BasicAuth(); token != "hunter2" {
			t.Error("the token was lost")
		}
		if strings.HasPrefix(r.URL.Path, "/old") {
			redirectTo("/repo.git")(w, r)
		} else {
			backend.ServeHTTP(w, r)
		}
	})
	for _, url := range []string{serve(t, redirectTo(elsewhere)), strings.Replace(renamed, "repo", "old", 1)} {
		if got, err := export(t, Cache{Dir: t.TempDir()}, Remote{URL: parse(t, url), Credentials: Credentials{Token: "hunter2"}}); got != "one" {
			t.Error(got, err)
		}
	}

	secure := httptest.NewTLSServer(redirectTo(elsewhere))
	defer secure.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
	_, err := Remote{URL: parse(t, secure.URL), Credentials: Credentials{CA: string(ca)}}.Connect(t.Context(), "")
	if err == nil || !strings.Contains(err.Error(), "to plain HTTP") {
		t.Errorf("a downgrade gave %v", err)
	}
}

func TestAUserWithoutAPasswordWaitsToBeAskedFor(t *testing.T) {
	backend := gittest.Backend(t, oneCommit(t))
	for _, accepted := range []string{"", "name"} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if user, _, _ := r.BasicAuth(); user != accepted {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			backend.ServeHTTP(w, r)
		})
		remote := Remote{URL: parse(t, strings.Replace(url, "://", "://name@", 1))}
		if got, err := export(t, Cache{Dir: t.TempDir()}, remote); got != "one" {
			t.Errorf("a server that accepts %q: %v", accepted, err)
		}
	}
}

func TestAUserIsAlsoGivenWhenOnlyTheFetchAsks(t *testing.T) {
	backend := gittest.Backend(t, oneCommit(t))
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if user, _, _ := r.BasicAuth(); r.Method == http.MethodPost && user != "name" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
	if got, err := export(t, Cache{Dir: t.TempDir()}, Remote{URL: parse(t, strings.Replace(url, "://", "://name@", 1))}); got != "one" {
		t.Error(err)
	}
}

func TestTheProxyComesFromGetenv(t *testing.T) {
	proxy := gittest.HTTP(t, oneCommit(t))
	env := map[string]string{"http_proxy": strings.TrimSuffix(proxy.URL, "/repo.git")}
	remote := Remote{URL: parse(t, "http://git.invalid/repo.git"), Getenv: func(name string) string { return env[name] }}
	if got, err := export(t, Cache{Dir: t.TempDir()}, remote); got != "one" {
		t.Fatal(got, err)
	}
}

func TestABadCertificateIsNoAnswer(t *testing.T) {
	_, err := Remote{URL: parse(t, gittest.HTTPS(t, oneCommit(t)).URL)}.Connect(t.Context(), "")
	if !errors.Is(err, ErrUnreachable) {
		t.Fatal(err)
	}
}

func TestAnswersThatAreNoListing(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"smart HTTP":   func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"answered 503": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"a login":      func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
		"HTTP 203":     func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNonAuthoritativeInfo) },
		"not git's": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
			fmt.Fprint(w, "Welcome!")
		},
		"the server says: use SSO, not Basic (sensitive) (sensitive)": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "use SSO,\nnot "+r.Header.Get("Authorization")+" hunter2", http.StatusForbidden)
		},
		"in a loop": redirectTo("/repo.git"),
		"bad (sensitive)": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
			fmt.Fprint(w, "0013ERR bad hunter2")
		},
	} {
		_, err := Remote{URL: parse(t, serve(t, handler)), Credentials: Credentials{Token: "hunter2"}}.Connect(t.Context(), "")
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrUnreachable) != (want == "answered 503") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
