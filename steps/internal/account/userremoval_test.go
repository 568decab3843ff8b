package account

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

const (
	// loginAsAda takes a key file and sshd's UsePAM.
	loginAsAda = `mkdir -p /run/sshd; ssh -q -i "$1" -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null \
		-o ProxyCommand="/usr/sbin/sshd -i -o UsePAM=$2" ada@testhost id -un 2>/dev/null || echo refused`
	// startStubborn takes a uid, and starts a process that ignores TERM.
	startStubborn = `setpriv --reuid "$1" sh -c 'trap "" TERM; exec sleep 600' >/dev/null 2>&1 &
		until pgrep -U "$1" -x sleep >/dev/null; do sleep 0.05; done`
	countLiving = `ps -U "$1" -o stat= | grep -vc Z || true`
)

func TestAbsentUserLosesAllButTheHome(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	u := &User{Name: "ada", UID: new(2000), Groups: []string{"adm"}, AuthorizedKeys: []string{newKey(h, "k")}, SSHPrivateKey: inRepo("k")}
	converge(t, h, u)
	h.Sh(`su ada -c 'echo mine >~/work; cp ~/.ssh/authorized_keys ~/.ssh/authorized_keys2; touch ~/.ssh/config'
		mkdir -p /var/spool/cron/crontabs /var/lib/systemd/linger; touch /var/spool/cron/crontabs/ada /var/lib/systemd/linger/ada`)
	h.Sh(startStubborn, "2000")
	h.Sh(startStubborn, "2001")

	u.Absent = true
	h.Converge(u, "remove; account uid 2000>")
	h.Converge(u, "")
	h.Expect(countLiving, "0", "2000")
	h.Expect(countLiving, "1", "2001")
	h.Expect("grep -hw ada /etc/passwd /etc/shadow /etc/group /etc/gshadow || echo none", "none")
	h.Expect("cat /home/ada/work; ls -A /home/ada/.ssh; ls -A /var/spool/cron/crontabs; ls /var/lib/systemd/linger", "mine\nconfig\n.ada.removed")
}

func TestRemovalFollowsNoLink(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Sh("mkdir /srv/other; echo theirs >/srv/other/authorized_keys")
	for _, plant := range []string{
		"ln -s /srv/other ~/.ssh", "touch ~/.ssh", "mkdir -p ~/.ssh/authorized_keys/full",
		"mkdir ~/.ssh; ln -s /srv/other/authorized_keys ~/.ssh",
	} {
		h.Sh(`rm -rf /home/ada; useradd -m -u 2000 ada; su ada -c "$1"`, plant)
		h.Converge(&User{Name: "ada", Absent: true}, "remove; account uid 2000>")
		h.Expect("cat /srv/other/authorized_keys; find /home/ada -type l; ! getent passwd ada", "theirs")
	}
}

func TestRemovalThatWasCutShort(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	present := &User{Name: "ada", UID: new(2000), Groups: []string{"adm"}, AuthorizedKeys: []string{newKey(h, "k")}}
	absent := &User{Name: "ada", Absent: true}
	cutShortAt := func(tool string) {
		h.Sh(`printf '#!/bin/sh\nkill -9 $$\n' >/usr/local/sbin/$1; chmod +x /usr/local/sbin/$1`, tool)
		h.Fails(absent, "killed")
		h.Sh("rm /usr/local/sbin/$1", tool)
	}
	converge(t, h, present)
	for _, tool := range []string{"gpasswd", "userdel"} {
		cutShortAt(tool)
		h.Sh("install -o ada -m 600 k.pub ~ada/.ssh/authorized_keys")
		h.Expect(loginAsAda, "refused", "k", "no")
		h.Expect(loginAsAda, "refused", "k", "yes")

		converge(t, h, present)
		h.Expect(loginAsAda, "ada", "k", "yes")
		h.Expect("id -Gn ada", "ada adm")
	}
	h.Sh("usermod --expiredate 1 ada") // an expiry that is not the agent's stays
	h.Converge(present, "")

	cutShortAt("userdel")
	h.Converge(absent, "remove; account uid 2000>")
}

func TestWhoIsNeverRemoved(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Refuses(&User{Name: "root", Absent: true}, "absent")
	h.Sh("useradd -o -u 0 toor")
	h.Fails(&User{Name: "toor", Absent: true}, "root's uid")
	h.Converge(h.Orphan(UserKind(), &User{Name: "toor"}, true), "")
	h.Warned("the user toor stays")
	h.Expect("getent shadow toor | cut -d: -f8; id -u toor", "0")

	h.Sh(`echo "$1" >/usr/local/bin/getent; chmod +x /usr/local/bin/getent`, "#!/bin/sh\necho ldap:*:5000:5000::/home/ldap:/bin/sh")
	h.Converge(&User{Name: "ldap", Absent: true}, "") // with no directory, getent is not even asked
	h.Sh("echo 'passwd: files sss' >/etc/nsswitch.conf")
	h.Fails(&User{Name: "ldap", Absent: true}, "directory service")
}

func TestRemovalSparesWhatOthersShare(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Sh("useradd -m -u 2000 ada; useradd -o -u 2000 -g ada -d /home/ada twin; su ada -c 'mkdir ~/.ssh; touch ~/.ssh/authorized_keys'")
	h.Sh(startStubborn, "2000")
	h.Converge(&User{Name: "ada", Absent: true}, "remove; account uid 2000>")
	h.Warned("twin has the same uid")
	h.Expect(countLiving, "1", "2000")
	h.Expect("id -gn twin; ls ~twin/.ssh", "ada\nauthorized_keys")

	h.Sh("useradd -u 3000 app")
	h.Declared = func() []step.Thing { return (&Group{Name: "app"}).Footprint().Claims }
	h.Converge(&User{Name: "app", Absent: true}, "remove; account uid 3000>")
	h.Expect("getent group app", "app:x:3000:")
}

func TestGroupThatWasThereFirstOutlivesItsUser(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	u := &User{Name: "operator", UID: new(2000)}
	converge(t, h, u)
	h.Converge(h.Orphan(UserKind(), u, true), "remove; account uid 2000>")
	h.Expect("getent group operator", "operator:x:37:")
}
