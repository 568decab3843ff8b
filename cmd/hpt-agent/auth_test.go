package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func (s sandbox) motd(text string) map[string]string {
	return map[string]string{"site.toml": fmt.Sprintf("[[file]]\ndest = %q\ncontent = %q\n", s.path("motd"), text)}
}

// wantToFollow pushes two commits, and pulls each.
func (s sandbox) wantToFollow(repo *gittest.Repo) {
	s.t.Helper()
	for _, text := range []string{"first", "second"} {
		commit := repo.Commit(s.motd(text))
		if r := succeed(s.t, s.confine("run", "--once")...); r.Revision != commit {
			s.t.Fatalf("the revision is %s, want %s", r.Revision, commit)
		}
		s.wantFile("motd", text)
	}
	succeed(s.t, s.confine("run", "--once")...).wantChanged(s.t)
}

// wantToHold checks that a pull fails, and that the second commit is still enforced.
func (s sandbox) wantToHold(cause string) result {
	s.t.Helper()
	s.write(map[string]string{"motd": "drift"})
	r := agent(s.t, s.confine("run", "--once")...)
	if r.status != 1 || !strings.Contains(r.SourceError, cause) {
		s.t.Fatalf("exit status %d and source error %q, want 1 and %q", r.status, r.SourceError, cause)
	}
	s.wantFile("motd", "second")
	return r
}

func TestRunOverSSH(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	server := gittest.SSH(t, repo)
	s := newSandbox(t, map[string]string{
		"etc/agent.toml": fmt.Sprintf("source = %q\n[auth]\nssh_key = 'key'\nknown_hosts = %q\n", server.URL, server.KnownHosts),
	})
	s.copyIn("etc/key", server.Key)
	s.wantToFollow(repo)

	repo.Commit(s.motd("third"))
	server.ChangeHostKey()
	s.wantToHold("has changed")
	server.Close()
	s.wantToHold("cannot reach the server")
}

func TestRunOverHTTPS(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	server := gittest.HTTPS(t, repo)
	s := newSandbox(t, map[string]string{
		"etc/agent.toml": fmt.Sprintf("source = %q\n[auth]\nusername = 'deploy'\ntoken_file = 'token'\nca_file = %q\n", server.URL, server.CAFile),
	})
	s.copyIn("etc/token", server.TokenFile)
	s.wantToFollow(repo)

	const revoked = "revoked-9f31c2"
	repo.Commit(s.motd("third"))
	s.write(map[string]string{"etc/token": revoked})
	if r := s.wantToHold("refused the credentials"); strings.Contains(r.stdout+r.stderr, revoked) {
		t.Errorf("the token is shown:\n%s%s", r.stdout, r.stderr)
	}

	s.copyIn("etc/token", server.TokenFile)
	succeed(t, s.confine("run", "--once")...)
	s.wantFile("motd", "third")
	other := gittest.HTTPS(t, repo) // it would take the same token
	s.write(map[string]string{"etc/elsewhere.toml": fmt.Sprintf("source = %q\n[auth]\ntoken_file = 'token'\nca_file = %q\n", server.URL, other.CAFile)})
	r := agent(t, "plan", "--config", s.path("etc/elsewhere.toml"), "--state-dir", s.path("state"), "--source", other.URL)
	if !strings.Contains(r.SourceError, "wants credentials") {
		t.Errorf("the token went to another server: %s", r.stdout)
	}
	if found := shell(t, fmt.Sprintf("grep -rlF -e %s -e %s '%s' || [ $? = 1 ]", gittest.Token, revoked, s.path("state"))); found != "" {
		t.Errorf("a token is stored in %s", found)
	}
}
