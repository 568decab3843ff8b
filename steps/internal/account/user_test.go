package account

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestUserIsCreatedAndRepaired(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	u := &User{Name: "ada", UID: new(2000), Group: "users", Shell: "/bin/bash", Comment: new("--Zoë Ö, 'x'")}
	h.Converge(u, "create; uid >2000; group >users; shell >/bin/bash; comment >--Zoë Ö, 'x'")
	h.Expect("getent passwd ada; stat -c %U /home/ada/.profile", "ada:x:2000:100:--Zoë Ö, 'x':/home/ada:/bin/bash\nada")
	h.Converge(u, "")
	h.Sh("usermod -s /bin/sh -u 2001 -g daemon ada")
	h.Converge(&User{Name: "ada"}, "")
	h.Converge(u, "update; uid 2001>2000; group daemon>users; shell /bin/sh>/bin/bash")
	h.Converge(&User{Name: "ada", Comment: new("")}, "update; comment --Zoë Ö, 'x'>")

	h.Fails(&User{Name: "bob", UID: new(2000)}, "the user ada has it")
	h.Misses(&User{Name: "bob", Shell: "/bin/ion"}, "/bin/ion")
	h.Misses(&User{Name: "bob", Groups: []string{"nope"}}, "neither on this host nor declared")
	h.Fails(&User{Name: "bob", Shell: "/etc/passwd"}, "not a program")
	h.Expect("getent passwd bob || echo none", "none")

	h.Converge(&Group{Name: "app", GID: new(3000)}, "create; gid >3000")
	h.Converge(&User{Name: "app"}, "create")
	h.Expect("id -g app", "3000")
}

// spyOn logs each call of these tools in /tmp/calls.
func spyOn(h *steptest.Host, tools ...string) {
	h.Sh(`for tool; do
		real=$(command -v $tool)
		printf '#!/bin/sh\necho "%s $*" >>/tmp/calls; exec %s "$@"\n' $tool $real >/usr/local/sbin/$tool
		chmod +x /usr/local/sbin/$tool
	done`, tools...)
}

func TestANewAccountTakesOneProcess(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Sh(`printf 'passwd: files\ngroup: files\n' >/etc/nsswitch.conf`)
	spyOn(h, "getent", "groupadd", "useradd", "usermod", "gpasswd")
	h.Converge(&Group{Name: "ops"}, "create")
	h.Converge(&User{Name: "ada", Groups: []string{"ops", "adm"}}, "create; groups >adm, ops")
	h.Expect("cut -d' ' -f1 /tmp/calls; id -Gn ada; grpck -r", "groupadd\nuseradd\nada adm ops")
}

// usermod refuses even an unchanged uid or home while the user has a process.
func TestUsermodGetsOnlyWhatDiffers(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Sh("useradd -m -u 2000 ada")
	spyOn(h, "usermod")
	u := &User{Name: "ada", UID: new(2000), Home: "/home/ada", Shell: "/bin/bash"}
	h.Converge(u, "update; shell /bin/sh>/bin/bash")
	h.Expect("cat /tmp/calls", "usermod --shell /bin/bash -- ada")
}

func TestGroupsAddUnlessExclusive(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Converge(&User{Name: "bob", Groups: []string{}, ExclusiveGroups: true}, "create")
	u := &User{Name: "ada", Groups: []string{"users", "4", "adm"}}
	h.Converge(u, "create; groups >adm, users")
	h.Sh("usermod -G adm,audio ada")
	h.Converge(u, "update; groups adm, audio>adm, audio, users")
	u.ExclusiveGroups = true
	h.Converge(u, "update; groups adm, audio, users>adm, users")
	h.Expect("id -Gn ada", "ada adm users")
	u.Groups = []string{}
	h.Converge(u, "update; groups adm, users>")
	h.Expect("id -Gn ada", "ada")
}

func TestPasswordHashIsInNoArgument(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	spyOn(h, "useradd", "usermod", "chpasswd")
	u := &User{Name: "ada", PasswordHash: new("$6$pepper$abc./\n")}
	h.Converge(u, "create; password_hash >(sensitive)")
	h.Converge(u, "")
	h.Sh("passwd -l ada")
	h.Converge(u, "update; password_hash (sensitive)>(sensitive)")
	h.Expect("getent shadow ada | cut -d: -f2; grep -c chpasswd /tmp/calls; ! grep pepper /tmp/calls", "$6$pepper$abc./\n2")

	// With this, a login asks for no password, whatever /etc/shadow holds.
	h.Sh("sed -i s/^ada:x:/ada::/ /etc/passwd")
	h.Converge(u, "update; password_hash (sensitive)>(sensitive)")
	h.Sh("! grep -q ^ada:: /etc/passwd")
}

// A test host can reach no directory, so a getent of our own plays one.
func TestDirectoryAccountsAreNotShadowed(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Sh(`printf 'passwd: files ldap\ngroup: files ldap\n' >/etc/nsswitch.conf`)
	h.Sh(`echo "$1" >/usr/local/bin/getent; chmod +x /usr/local/bin/getent`, `#!/bin/sh
		case "$2 $3" in
		"passwd ldap") echo ldap:*:5000:5000::/home/ldap:/bin/sh ;;
		"group staffers") echo staffers:*:5000:ldap ;;
		*) exit 2 ;;
		esac`)
	h.Converge(&User{Name: "ldap", Shell: "/bin/sh", Groups: []string{"staffers"}}, "")
	h.Converge(&Group{Name: "staffers"}, "")
	h.Fails(&User{Name: "ldap", Shell: "/bin/bash"}, "directory service")
	h.Fails(&User{Name: "ldap", PasswordHash: new("*")}, "directory service")
	h.Fails(&User{Name: "ada", Groups: []string{"staffers"}}, "directory service")
	h.Fails(&Group{Name: "staffers", GID: new(5001)}, "directory service")
	h.Expect("cat /etc/passwd /etc/group | grep -E '^(ldap|staffers|ada):' || echo none", "none")
}
