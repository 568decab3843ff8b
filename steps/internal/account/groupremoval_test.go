package account

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestGroupRemoval(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	const state = "getent group ops || true; ls /etc/sudoers.d"
	ops, absent := &Group{Name: "ops", GID: new(2000), PasswordlessSudo: new(true)}, &Group{Name: "ops", Absent: true}
	h.Refuses(&Group{Name: "root", Absent: true}, "absent")

	h.Converge(ops, "create; gid >2000; passwordless_sudo >true")
	h.Converge(h.Orphan(GroupKind(), ops, false), "update; passwordless_sudo true>false")
	h.Expect(state, "ops:x:2000:\nREADME")

	h.Converge(ops, "update; passwordless_sudo false>true")
	h.Sh("useradd -g ops ada")
	h.Fails(absent, "it is the primary group of ada")
	h.Expect(state, "ops:x:2000:\nREADME\nhpt-group-ops")
	h.Converge(h.Orphan(GroupKind(), ops, true), "update; passwordless_sudo true>false")
	h.Warned("it is the primary group of ada")

	h.Converge(ops, "update; passwordless_sudo false>true")
	h.Sh("usermod -g users -G ops ada")
	h.Converge(absent, "remove; passwordless_sudo true>false; group gid 2000>")
	h.Converge(absent, "")
	h.Expect(state, "README")
}
