package account

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestPrunedUserThatWasAdoptedLosesOnlyItsGrants(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	theirs, ours := newKey(h, "theirs"), newKey(h, "ours")
	h.Sh(`useradd -m -u 2000 -G audio ada; su ada -c "mkdir ~/.ssh; echo $1 >~/.ssh/authorized_keys"`, theirs)
	h.Sh(startStubborn, "2000")

	pair := &User{Name: "ada", Groups: []string{"4"}, SSHPublicKey: inRepo("ours.pub"), SSHPrivateKey: inRepo("ours")}
	converge(t, h, pair)
	h.Converge(h.Orphan(UserKind(), pair, false), "remove; groups adm, audio>audio; keys id_ed25519.pub, id_ed25519>; authorized_keys 2 keys>1 key")
	h.Expect("id -Gn ada; cat ~ada/.ssh/*", "ada audio\n"+theirs)
	h.Expect(loginAsAda, "ada", "theirs", "yes")
	h.Expect(countLiving, "1", "2000")

	whole := &User{Name: "ada", AuthorizedKeys: []string{ours}}
	converge(t, h, whole)
	h.Declared = func() []step.Thing {
		return []step.Thing{{Type: step.PathThing, Name: "/home/ada/.ssh/authorized_keys"}}
	}
	h.Converge(h.Orphan(UserKind(), whole, false), "")
	h.Declared = nil
	h.Sh("su ada -c 'mv ~/.ssh ~/hidden; ln -s hidden ~/.ssh'")
	h.Expect(loginAsAda, "ada", "ours", "yes")
	h.Converge(h.Orphan(UserKind(), whole, false), "remove; keys .ssh as a link>")
	h.Expect(loginAsAda, "refused", "ours", "yes")

	h.Converge(h.Orphan(UserKind(), whole, true), "remove; account uid 2000>")
}
