package account

import (
	"errors"
	"slices"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

const adasHash = "getent shadow ada | cut -d: -f2"

// revocationBetween returns the revocation for a step that becomes next, or is dropped if that is nil.
func revocationBetween(h *steptest.Host, was, next *User) step.Revocation {
	r := step.Revocation{Thing: was.Footprint().Claims[0], Grants: was.Grants(h.Host), Dropped: next == nil}
	if next != nil {
		r.Step = next
		r.Grants = slices.DeleteFunc(r.Grants, func(grant step.Grant) bool { return slices.Contains(next.Grants(h.Host), grant) })
	}
	return r
}

func TestOnlyWhatAStepGrantedIsTakenBack(t *testing.T) {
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
	h.Converge(revokeUser(revocationBetween(h, pair, &User{Name: "ada", Groups: []string{"adm"}, SSHPublicKey: pair.SSHPublicKey})), "update; keys id_ed25519>")
	h.Converge(revokeUser(revocationBetween(h, pair, nil)), "update; member of adm>; authorized_keys 2 keys>1 key; keys id_ed25519.pub>")
	h.Warned("ada can still log in")
	h.Expect("id -Gn ada; cat ~ada/.ssh/*", "ada audio\n"+theirs)
	h.Expect(loginAsAda, "ada", "theirs", "yes")
	h.Expect(countLiving, "1", "2000")

	// A password that the user has changed goes only with the whole step.
	password := &User{Name: "ada", PasswordHash: new(h.Sh("openssl passwd -6 given"))}
	converge(t, h, password)
	h.Converge(revokeUser(revocationBetween(h, password, &User{Name: "ada"})), "update; password_hash (sensitive)>")
	h.Expect(adasHash, "*")
	h.Sh("usermod -p $(openssl passwd -6 own) ada")
	h.Converge(revokeUser(revocationBetween(h, password, &User{Name: "ada"})), "")
	h.Converge(revokeUser(revocationBetween(h, password, nil)), "update; password_hash (sensitive)>")
	if granted := (&User{Name: "root", PasswordHash: password.PasswordHash}).Grants(h.Host); granted != nil {
		t.Errorf("root's password would be taken back: %v", granted)
	}

	// A list that another step has a part in loses only the keys of this one.
	whole := &User{Name: "ada", AuthorizedKeys: []string{ours}}
	converge(t, h, whole)
	h.Sh(`echo "$1" >>~ada/.ssh/authorized_keys`, theirs)
	h.Declared = func() []step.Thing { return step.Paths("/home/ada/.ssh/authorized_keys") }
	h.Converge(revokeUser(revocationBetween(h, whole, nil)), "update; authorized_keys 2 keys>1 key")
	h.Declare()

	converge(t, h, whole)
	h.Sh("su ada -c 'mv ~/.ssh ~/hidden; ln -s hidden ~/.ssh'")
	h.Expect(loginAsAda, "ada", "ours", "yes")
	h.Sh("gpasswd -a ada adm")
	h.Fails(revokeUser(revocationBetween(h, &User{Name: "ada", AuthorizedKeys: whole.AuthorizedKeys, Groups: []string{"adm"}}, &User{Name: "ada"})), "remove the link")
	h.Expect("id -Gn ada", "ada audio")
	h.Converge(revokeUser(revocationBetween(h, whole, nil)), "update; keys .ssh as a link>")
	h.Expect(loginAsAda, "refused", "ours", "yes")
}

func TestPrunedPersonWhoWasThereBeforeIsShutOut(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Sh(`useradd -m -u 2000 -G adm -e 90000 ada; su ada -c "mkdir ~/.ssh; echo $1 >~/.ssh/authorized_keys"; useradd -r app`, newKey(h, "own"))
	h.Sh("echo 'bob, ada ALL=(ALL) ALL' >/etc/sudoers.d/by-hand")
	h.Sh(startStubborn, "2000")
	u := &User{Name: "ada"}

	// The note is one that state of format 1 holds.
	h.Converge(pruneUser(step.Orphan{Thing: u.Footprint().Claims[0], Note: `{"groups":["adm"]}`}), "update; account open>expired; member of adm>; sessions open>ended")
	h.Warned("/etc/sudoers.d/by-hand gives sudo to ada")
	h.Expect(loginAsAda, "refused", "own", "yes")
	h.Expect(countLiving, "0", "2000")
	h.Converge(h.Orphan(UserKind(), u, false), "")
	h.Converge(h.Orphan(UserKind(), &User{Name: "app"}, false), "")

	h.Converge(u, "update; account expired>open")
	h.Expect(loginAsAda, "ada", "own", "yes")
	h.Expect("getent shadow ada | cut -d: -f8", "90000")
}

func TestADirectoryThatIsDownChangesNothingForGood(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Sh(`printf '%s\n' "$1" >/usr/local/bin/getent; chmod +x /usr/local/bin/getent; touch /srv/up
		printf 'passwd: files sss\ngroup: files sss\n' >/etc/nsswitch.conf; install -d -o 5000 /srv/ada`, `#!/bin/sh
		test -e /srv/up || exit 2
		case "$2 $3" in "passwd ada") echo ada:*:5000:100::/srv/ada:/bin/sh ;; "group staff2") echo staff2:*:5001: ;; *) exit 2 ;; esac`)
	u, g := &User{Name: "ada", AuthorizedKeys: []string{newKey(h, "k")}}, &Group{Name: "staff2"}
	groupMemo := steptest.NewHost(t).Memo
	if err := errors.Join(u.Prepare(t.Context(), h.Host, h.Memo), g.Prepare(t.Context(), h.Host, groupMemo)); err != nil {
		t.Fatal(err)
	}
	converge(t, h, u)

	h.Sh("rm /srv/up; mv /srv/ada /srv/unmounted")
	h.Fails(u, "it came from a directory service")
	if _, err := h.Take(t.Context(), g, step.Turn{Memo: groupMemo}); err == nil {
		t.Error("the group was made locally")
	}
	h.Expect("grep -c -e ^ada: -e ^staff2: /etc/passwd /etc/group || true", "/etc/passwd:0\n/etc/group:0")
	revocation := revokeUser(revocationBetween(h, u, nil))
	if _, err := h.Plan(revocation); !errors.Is(err, step.ErrUnreachable) {
		t.Errorf("got %v, want the revocation to wait", err)
	}
	h.Sh("mv /srv/unmounted /srv/ada")
	h.Converge(revocation, "update; keys authorized_keys>")
}

func TestSudoRulesThatNameAUser(t *testing.T) {
	for rule, want := range map[string]bool{
		"ada ALL=(ALL) ALL":                  true,
		"bob,\\\n\tada ALL = NOPASSWD: ALL":  true,
		"User_Alias OPS = bob, ada":          true,
		"# ada ALL=(ALL) ALL":                false,
		"adam ALL=(ada) ALL":                 false,
		"%ada ALL=(ALL) ALL\nbob ada=/bin/x": false,
	} {
		if got := sudoersName(rule, "ada"); got != want {
			t.Errorf("%q: got %t, want %t", rule, got, want)
		}
	}
}

func TestSessionsAreToldFromServices(t *testing.T) {
	for cgroup, want := range map[string]bool{
		"0::/system.slice/shop.service\n":                        true,
		"0::/system.slice/system-app.slice/app@1.service\n":      true,
		"0::/system.slice/ssh.service\n":                         false,
		"0::/system.slice/system-sshd.slice/sshd@3.service\n":    false,
		"0::/user.slice/user-2000.slice/user@2000.service/a\n":   false,
		"0::/user.slice/user-2000.slice/session-4.scope\n0::/\n": false,
	} {
		if got := isInService(cgroup); got != want {
			t.Errorf("%q: got %t, want %t", cgroup, got, want)
		}
	}
}
