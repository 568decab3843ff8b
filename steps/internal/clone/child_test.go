package clone

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func shell(t *testing.T, script string) string {
	t.Helper()
	output, err := exec.Command("/bin/sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestClonesAsAUser(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	s := newSite(t)
	s.repo.Commit(files{"d/f": "1"})
	s.User, s.Dest = "app", "/srv/new/app"
	s.isPending("app")
	shell(t, "useradd -m app; mkdir -p /opt/x/empty")
	for dest, owned := range map[string]string{"/srv/new/app": "/srv/new/app", "/opt/x/empty": "/opt/x/empty", "/home/app/src/app": "/home/app"} {
		s.Dest = dest
		s.converges(step.Create)
		commit := s.repo.Commit(files{"d/f": dest})
		s.converges(step.Update)
		s.isHealthyAt(commit)
		// git status, run by root above, may have rewritten the index.
		if others := shell(t, "find "+owned+" ! -name index ! '(' -user app -group app ')'"); others != "" {
			t.Errorf("not the user's:\n%s", others)
		}
	}
	if got := shell(t, "stat -c '%U %a' /srv/new"); got != "root 755" {
		t.Errorf("the parent is %s", got)
	}

	// The user needs no access to the agent's key, and gets no more than their own rights.
	server := gittest.SSH(t, s.repo)
	s.host.Source = step.SourceAccess{URL: server.URL, SSHKey: server.Key, KnownHosts: server.KnownHosts}
	s.URL, s.Dest = server.URL, "/srv/new/ssh"
	s.converges(step.Create)
	must(t, os.Chmod(s.repo.Bare, 0o700))
	s.URL, s.Dest = s.repo.Bare, "/srv/new/private"
	s.fails("permission denied")
}

func TestRootKeepsOutOfWhatUsersControl(t *testing.T) {
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	s := newSite(t)
	s.repo.Commit(files{"f": "1"})
	shell(t, "useradd -m app; useradd -m other; mkdir -p /srv/vault/empty; su app -c 'ln -s /srv/vault ~/parent; ln -s /srv/vault/empty ~/link'")
	before := gittest.State(t, "/srv/vault")
	for _, s.User = range []string{"", "app"} {
		for _, s.Dest = range []string{"/home/app/parent/x", "/home/app/link"} {
			s.fails("could have planted")
		}
	}
	if gittest.State(t, "/srv/vault") != before || shell(t, "find /srv/vault ! -user root") != "" {
		t.Fatal("a link was followed")
	}

	s.User, s.Dest = "app", "/srv/x/app"
	s.converges(step.Create)
	for _, s.User = range []string{"", "other"} {
		s.fails("belongs to app")
	}
	s.User, s.Dest = "app", "/srv/vault"
	s.fails("not empty")
}
