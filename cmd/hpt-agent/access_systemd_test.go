package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge"
	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// teamConfig has no prune, and its accounts come after a step that can be made to fail.
const teamConfig = `
[[exec]]
name   = "mirror"
cmd    = "test ! -e /srv/mirror-down"
always = true

[[group]]
name              = "admins"
passwordless_sudo = true

[[user]]
for_each        = '${{ hiera("admins", {}) }}'
name            = '${{ each.key }}'
groups          = ["admins"]
authorized_keys = '${{ each.value.keys }}'

[[file]]
dest    = "/srv/release"
content = '${{ hiera("release", "good") }}'

[[check]]
name   = "release"
cmd    = "! grep -q broken /srv/release && ! { grep -q leaky /srv/release && test -e /srv/later; }"
within = "0s"
`

// A team is a host with admins, who share one key.
type team struct {
	repo     *gittest.Repo
	dir, key string
}

func (h team) push(key, release string, admins ...string) {
	data := fmt.Sprintf("release: %s\n%s:\n", release, key)
	for _, name := range admins {
		data += fmt.Sprintf("  %s: {keys: [%q]}\n", name, h.key)
	}
	h.repo.Commit(map[string]string{"data/db.yaml": data})
}

func (h team) run(t *testing.T, status string) result {
	t.Helper()
	r := agent(t, "run", "--once", "--config", h.dir+"/agent.toml", "--state-dir", h.dir+"/state")
	if r.Status != status {
		t.Fatalf("want the status %s; got\n%s%s", status, r.stdout, r.stderr)
	}
	return r
}

func (h team) ssh(user string) string {
	return "ssh -q -i " + h.dir + "/key -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null " + user + "@127.0.0.1 "
}

func (h team) wantRoot(t *testing.T, user string) {
	t.Helper()
	wantShell(t, h.ssh(user)+"sudo -n id -un", "root")
}

func (h team) wantShutOut(t *testing.T, user string) {
	t.Helper()
	wantShell(t, h.ssh(user)+"true || echo refused; runuser -u "+user+" -- sudo -n true 2>/dev/null || echo no sudo", "refused\nno sudo")
}

func TestALeaverCannotLogInOneRunAfterThePush(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Systemd, testhost.WithAgent, testhost.Fresh) {
		return
	}
	h := team{repo: gittest.New(t), dir: t.TempDir()}
	h.key = shell(t, "systemctl start ssh; cd "+h.dir+"; ssh-keygen -q -t ed25519 -N '' -f key; cat key.pub")
	gittest.Write(t, h.dir, map[string]string{"agent.toml": fmt.Sprintf("source = %q\n", gittest.HTTP(t, h.repo).URL), "facts.d/role.yaml": "role: db\n"})
	gittest.Write(t, h.repo.Work, map[string]string{"site.toml": teamConfig, "hiera.yaml": "version: 5\nhierarchy:\n  - {name: role, path: '%{facts.role}.yaml'}\n"})
	h.push("admins", "good", "ann", "bob", "cat", "dan", "eve", "fay")
	h.run(t, converge.Converged)
	h.wantRoot(t, "fay")

	t.Run("on a healthy host", func(t *testing.T) {
		h.push("admins", "good", "ann", "bob", "cat", "dan", "eve")
		h.run(t, converge.Converged)
		h.wantShutOut(t, "fay")
	})
	t.Run("behind a failing step", func(t *testing.T) {
		shell(t, "touch /srv/mirror-down")
		h.run(t, converge.Failed)
		h.push("admins", "good", "ann", "bob", "cat", "dan")
		h.run(t, converge.Failed)
		h.wantShutOut(t, "eve")
		shell(t, "rm /srv/mirror-down")
		h.run(t, converge.Converged)
	})
	t.Run("in a commit that is rolled back", func(t *testing.T) {
		h.push("admins", "broken", "ann", "bob", "cat")
		h.run(t, converge.RolledBack)
		h.wantShutOut(t, "dan")
	})
	t.Run("in a commit that is rolled back by a later run", func(t *testing.T) {
		h.push("admins", "leaky", "ann", "bob")
		h.run(t, converge.Converged)
		shell(t, "touch /srv/later")
		h.run(t, converge.RolledBack)
		h.run(t, converge.RolledBack)
		wantShell(t, "cat /srv/release", "good")
		h.wantShutOut(t, "cat")
		h.wantShutOut(t, "dan")
	})
	t.Run("but a mistyped key locks nobody out", func(t *testing.T) {
		h.push("admin", "good", "ann", "bob")
		h.run(t, converge.Failed)
		h.wantRoot(t, "bob")
		h.push("admins", "fixed", "ann", "bob")
		h.run(t, converge.Converged)
	})
	t.Run("nor does a fact that vanishes", func(t *testing.T) {
		gittest.Write(t, h.dir, map[string]string{"facts.d/role.yaml": "other: fact\n"})
		h.run(t, converge.Failed)
		h.wantRoot(t, "bob")
		gittest.Write(t, h.dir, map[string]string{"facts.d/role.yaml": "role: db\n"})
	})
	t.Run("and keys that cannot be changed fail the run", func(t *testing.T) {
		shell(t, "chattr +i ~bob/.ssh/authorized_keys")
		h.push("admins", "fixed", "ann")
		if r := h.run(t, converge.Failed); !strings.Contains(r.stdout, "user bob still has access") {
			t.Errorf("got %s", r.stdout)
		}
		shell(t, "chattr -i ~bob/.ssh/authorized_keys")
		h.run(t, converge.RolledBack)
		h.wantShutOut(t, "bob")
		h.wantRoot(t, "ann")
	})
}
