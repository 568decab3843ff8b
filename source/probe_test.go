package source_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
	"github.com/hpt-agent/hpt-agent/source"
)

func wantProbe(ctx context.Context, t *testing.T, options source.Options, want string) {
	t.Helper()
	opened, err := source.Open(options)
	must(t, err)
	got := "answered"
	answered, err := opened.Probe(ctx)
	switch {
	case answered && err == nil:
		got = "ready"
	case errors.Is(err, transfer.ErrSilence) && !answered, errors.Is(err, context.DeadlineExceeded) && !answered:
		got = "silent"
	case !answered && errors.Is(err, source.ErrRefused):
		got = "refused"
	}
	if got != want {
		t.Errorf("%s is %s (%v), want %s", opened, got, err, want)
	}
}

func failing(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }

func TestProbeGit(t *testing.T) {
	t.Parallel()
	ctx, repo := t.Context(), gittest.New(t)
	repo.Commit(files{"f": "x"})
	web, ssh, broken := gittest.HTTPS(t, repo), gittest.SSH(t, repo), httptest.NewServer(http.HandlerFunc(failing))
	defer broken.Close()
	auth := source.Auth{TokenFile: web.TokenFile, CAFile: web.CAFile, SSHKey: ssh.Key, KnownHosts: ssh.KnownHosts}
	for _, url := range []string{web.URL, ssh.URL, repo.Bare} {
		wantProbe(ctx, t, source.Options{URL: url, Auth: auth}, "ready")
		wantProbe(ctx, t, source.Options{URL: url, Auth: auth, Ref: "gone"}, "answered")
	}
	if web.Requests() != 5 { // two greetings, two listings, and one more for the ref that is gone
		t.Errorf("two probes made %d requests", web.Requests())
	}
	wantProbe(ctx, t, source.Options{URL: broken.URL + "/repo"}, "answered")
	login := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>Sign in")) }))
	defer login.Close()
	wantProbe(ctx, t, source.Options{URL: login.URL + "/repo"}, "refused")
	wantProbe(ctx, t, source.Options{URL: repo.Bare + "x"}, "silent")
	wrong, missing := auth, auth
	wrong.TokenFile, wrong.SSHKey = ssh.KnownHosts, gittest.SSHSigner(t, "ed25519").Key
	missing.TokenFile, missing.KnownHosts = repo.Work+"/none", repo.Work+"/none"
	for _, url := range []string{web.URL, ssh.URL} {
		wantProbe(ctx, t, source.Options{URL: url + "x", Auth: auth}, "refused")
		wantProbe(ctx, t, source.Options{URL: url, Auth: wrong}, "refused")
		wantProbe(ctx, t, source.Options{URL: url, Auth: missing}, "refused")
	}
	ssh.ChangeHostKey()
	wantProbe(ctx, t, source.Options{URL: ssh.URL, Auth: auth}, "refused")
	web.Close()
	ssh.Close()
	for _, url := range []string{web.URL, ssh.URL, "http://" + gittest.Silent(t) + "/repo", "ssh://" + gittest.Silent(t) + "/repo"} {
		soon, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
		wantProbe(soon, t, source.Options{URL: url, Auth: auth}, "silent")
		cancel()
	}
}

func TestProbeBucket(t *testing.T) {
	t.Parallel()
	server, options := inBucket(t, "")
	for url, key := range map[string]string{"s3://acme/live": "live/a", "s3://acme/site.tar.gz": "site.tar.gz"} {
		options.URL = url
		wantProbe(t.Context(), t, options, map[string]string{"live/a": "answered", "site.tar.gz": "refused"}[key])
		options.URL = strings.Replace(url, "acme", "another", 1)
		wantProbe(t.Context(), t, options, "refused")
		options.URL = url
		server.Put("acme", key, "text")
		wantProbe(t.Context(), t, options, "ready")
		wrong := options
		wrong.Getenv = func(name string) string { return files{"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b"}[name] }
		wantProbe(t.Context(), t, wrong, "refused")
		server.Fail(failing)
		wantProbe(t.Context(), t, options, "answered")
		server.Fail(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		wantProbe(t.Context(), t, options, "silent")
		server.Fail(nil)
	}
}
