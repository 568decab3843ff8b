package main

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/s3test"
)

func fromBucket(t *testing.T, key, more string) (sandbox, *s3test.Server) {
	t.Helper()
	server := startBuckets(t, "acme")
	return newSandbox(t, map[string]string{
		"etc/agent.toml": fmt.Sprintf("source = 's3://acme/%s'\n[s3]\nendpoint = %q\n%s", key, server.URL, more),
		"etc/env":        bucketKeys,
	}), server
}

func (s sandbox) wantRunToCost(server *s3test.Server, want int) {
	s.t.Helper()
	server.Requests()
	succeed(s.t, s.confine("run", "--once")...)
	if got := server.Requests(); len(got) != want {
		s.t.Fatalf("a run made %d requests, want %d: %q", len(got), want, got[:min(len(got), 10)])
	}
}

func TestRunFromAPrefix(t *testing.T) {
	s, server := fromBucket(t, "live", "")
	server.Put("acme", "live/site.toml", s.motd("second")["site.toml"])
	succeed(t, s.confine("run", "--once")...)
	s.wantRunToCost(server, 1)

	s.write(map[string]string{"etc/env": strings.Replace(bucketKeys, s3test.SecretKey, "revoked-9f31c2", 1)})
	if r := s.wantToHold("the secret key is wrong"); strings.Contains(r.stdout+r.stderr, "revoked-9f31c2") {
		t.Errorf("the key is shown:\n%s%s", r.stdout, r.stderr)
	}
	s.write(map[string]string{"etc/env": bucketKeys})
	server.Remove("acme", "live/site.toml")
	s.wantExplained("no object under that prefix")

	// The upload goes on as the agent asks for its first half.
	site := fmt.Sprintf("[[file]]\ndest = %q\nsrc = 'motd'\n", s.path("motd"))
	server.Put("acme", "live/site.toml", site)
	var upload sync.Once
	server.Before(func(r *http.Request) {
		if r.URL.Path == "/acme/live/site.toml" {
			upload.Do(func() { server.Put("acme", "live/motd", "third") })
		}
	})
	succeed(t, s.confine("run", "--once")...)
	s.wantFile("motd", "third")

	if testing.Short() {
		return // the rest uploads thousands of objects
	}
	const objects, pages = 2500, 3
	for i := range objects - 2 {
		server.Put("acme", fmt.Sprintf("live/files/%04d", i), fmt.Sprint(i))
	}
	s.wantRunToCost(server, 2*pages+objects-2)
	if stored, _ := filepath.Glob(s.path("state/source/snapshots/*/tree/files/*")); len(stored) != objects-2 {
		t.Fatalf("%d objects are stored, want %d", len(stored), objects-2)
	}
	s.wantRunToCost(server, pages)
	server.Put("acme", "live/site.toml", strings.Replace(site, "'motd'", "'files/2497'", 1))
	succeed(t, s.confine("run", "--once")...)
	if got := slices.DeleteFunc(server.Requests(), func(r string) bool { return strings.Contains(r, "?") }); len(got) != 1 {
		t.Errorf("one changed object cost %d downloads", len(got))
	}
	s.wantFile("motd", "2497")
}

func TestRunFromASignedArchive(t *testing.T) {
	s, server := fromBucket(t, "site.tar.gz", "[verify]\nallowed_signers = 'keys'\n")
	repo, signer := gittest.New(t), gittest.SSHSigner(t, "ed25519")
	s.write(map[string]string{"etc/keys": signer.Allowed()})
	upload := func(text, date string) (packed string) {
		gittest.Write(t, repo.Work, s.motd(text))
		repo.Git("add", "--all")
		gittest.Run(t, "", "env", "GIT_COMMITTER_DATE="+date+"T00:00:00Z", "git", "-C", repo.Work, "commit", "-qm", text)
		packed = gittest.Run(t, "", "git", "-C", repo.Work, "archive", "--format=tar.gz", "HEAD")
		server.Put("acme", "site.tar.gz", packed)
		return packed
	}
	sign := func(packed string) (revision string) {
		server.Put("acme", "site.tar.gz.sig", signer.Sign("hpt-agent", packed))
		return fmt.Sprintf("%x", sha256.Sum256([]byte(packed)))
	}
	s.wantTaken(sign(upload("second", "2026-02-01")), "second")
	s.wantRunToCost(server, 1)

	sign(upload("first", "2026-01-01"))
	s.wantExplained("is older than")
	third := upload("third", "2026-03-01")
	s.wantExplained("does not match its SSH signature")
	s.wantTaken(sign(third), "third")
}
