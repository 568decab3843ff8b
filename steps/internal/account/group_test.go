package account

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestGroup(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Converge(&Group{Name: "ops", GID: new(2000)}, "create; gid >2000")
	h.Converge(&Group{Name: "ops"}, "")
	h.Converge(&Group{Name: "ops", GID: new(2001)}, "update; gid 2000>2001")
	h.Fails(&Group{Name: "dev", GID: new(2001)}, "the group ops has it")
	h.Converge(&Group{Name: "svc", System: true}, "create; system >true")
	h.Expect("getent group ops; ! getent group dev; test $(getent group svc | cut -d: -f3) -lt 1000", "ops:x:2001:")
}

func TestPasswordlessSudo(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	const whoSudoMakes = "su ada -c 'sudo -n id -un' 2>/dev/null || echo refused"
	g := &Group{Name: "site.ops", PasswordlessSudo: new(true)}
	h.Converge(g, "create; passwordless_sudo >true")
	h.Sh("useradd -G site.ops ada")
	h.Expect(whoSudoMakes, "root")
	h.Converge(g, "")
	h.Converge(&Group{Name: g.Name}, "")
	for _, drift := range []string{`chmod 666 "$1"`, `echo junk >"$1"`, `chown ada "$1"`} {
		h.Sh(drift, g.sudoersPath())
		h.Converge(g, "update; passwordless_sudo edited>true")
		h.Expect(whoSudoMakes, "root")
	}
	h.Converge(&Group{Name: g.Name, PasswordlessSudo: new(false)}, "update; passwordless_sudo true>false")
	h.Expect(whoSudoMakes, "refused")

	h.Sh("ln -s /bin/false /usr/local/sbin/visudo")
	h.Fails(g, "visudo did not accept")
	h.Expect("ls -A /etc/sudoers.d; rm /usr/local/sbin/visudo /usr/sbin/visudo", "README")
	h.Misses(g, "visudo")
}
