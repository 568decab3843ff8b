package main

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// overHTTPS configures a sandbox for server. more goes at the end of agent.toml.
func overHTTPS(t *testing.T, server *gittest.HTTPServer, more string) sandbox {
	t.Helper()
	return newSandbox(t, map[string]string{
		"etc/agent.toml": fmt.Sprintf("source = %q\nref = 'main'\n[auth]\ntoken_file = %q\nca_file = %q\n%s", server.URL, server.TokenFile, server.CAFile, more),
	})
}

// wantTaken runs once, and checks that revision has written text.
func (s sandbox) wantTaken(revision, text string) {
	s.t.Helper()
	if r := succeed(s.t, s.confine("run", "--once")...); r.Revision != revision {
		s.t.Fatalf("the revision is %s, want %s", r.Revision, revision)
	}
	s.wantFile("motd", text)
}

// wantExplained is wantToHold, and also has status say why.
func (s sandbox) wantExplained(cause string) {
	s.t.Helper()
	s.wantToHold(cause)
	shown := shell(s.t, fmt.Sprintf("%s %s || true", testhost.Binary(s.t), strings.Join(s.confine("status"), " ")))
	if !strings.Contains(strings.Join(strings.Fields(shown), " "), cause) {
		s.t.Fatalf("status does not say %q:\n%s", cause, shown)
	}
}

func TestADeletedBranchHoldsAndAForcePushIsFollowed(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	server := gittest.HTTPS(t, repo)
	s := overHTTPS(t, server, "")
	s.wantToFollow(repo)
	before := server.Requests()
	succeed(t, s.confine("run", "--once")...)
	if got := server.Requests() - before; got != 1 {
		t.Errorf("a poll made %d requests, want 1", got)
	}

	repo.Git("push", "-q", repo.Bare, "main:other")
	gittest.Git(t, repo.Bare, "update-ref", "-d", "refs/heads/main")
	s.wantExplained(`no branch or tag "main"`)

	repo.Git("reset", "-q", "--hard", "HEAD~1")
	s.wantTaken(repo.Commit(s.motd("rewritten")), "rewritten")
}

// The waits are the product's own, so all three share them.
func TestAServerThatHangsHoldsTheRevision(t *testing.T) {
	t.Parallel()
	silent, key := gittest.Silent(t), gittest.SSHSigner(t, "ed25519")
	var runs sync.WaitGroup
	for name, config := range map[string]string{
		"https": fmt.Sprintf("source = 'https://%s/repo'", silent),
		"ssh":   fmt.Sprintf("source = 'ssh://%s/repo'\n[auth]\nssh_key = %q\nknown_hosts = 'known_hosts'", silent, key.Key),
		"s3":    fmt.Sprintf("source = 's3://acme/site.tar.gz'\n[s3]\nendpoint = 'http://%s'", silent),
	} {
		runs.Go(func() {
			t.Run(name, func(t *testing.T) {
				s := newSandbox(t, map[string]string{"etc/agent.toml": "source = 'site'", "etc/known_hosts": "elsewhere " + key.Public})
				gittest.Write(t, s.path("etc/site"), s.motd("second"))
				succeed(t, s.confine("run", "--once")...)
				s.write(map[string]string{"etc/agent.toml": config})
				s.wantToHold("no answer within")
			})
		})
	}
	runs.Wait()
}
