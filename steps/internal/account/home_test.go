package account

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestChangedHomeGetsTheKeysAndTheOldStays(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	key := newKey(h, "k")
	u := &User{Name: "ada", AuthorizedKeys: []string{key}}
	h.Converge(u, "create; authorized_keys >1 key")
	h.Sh("echo mine >/home/ada/work")
	u.Home = "/srv/homes/ada"
	h.Converge(u, "update; home /home/ada>/srv/homes/ada; home missing>created; authorized_keys >1 key")
	h.Expect("stat -c '%U %a' ~ada; cat /home/ada/work ~ada/.ssh/authorized_keys", "ada 700\nmine\n"+key)
	u.Home = "/root"
	h.Fails(u, "belongs to root")
}

func TestWhoGetsNoHome(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Converge(&User{Name: "svc", System: true, Home: "/var/lib/svc"}, "create; home >/var/lib/svc; system >true")
	h.Converge(&User{Name: "none", Home: "/nonexistent"}, "create; home >/nonexistent")
	h.Converge(&User{Name: "www-data", AuthorizedKeys: []string{}}, "")
	h.Sh("test ! -e /var/lib/svc; test ! -e /nonexistent; test ! -e /var/www; test $(id -u svc) -lt 1000")
	keys := []string{newKey(h, "k")}
	h.Fails(&User{Name: "none", AuthorizedKeys: keys}, "set home")
	h.Converge(&User{Name: "svc", System: true, AuthorizedKeys: keys}, "update; home missing>created; authorized_keys >1 key")
}

func TestInterruptedCreationIsFinished(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	// This useradd dies with the account written and no home made.
	h.Sh(`echo "$1" >/usr/local/sbin/useradd; chmod +x /usr/local/sbin/useradd`, "#!/bin/sh\nfor name; do :; done; /usr/sbin/useradd -M $name; kill -9 $$")
	ada, bob := &User{Name: "ada", Groups: []string{"adm"}, PasswordHash: new("*")}, &User{Name: "bob"}
	h.Fails(ada, "killed")
	h.Converge(ada, "update; groups >adm; password_hash (sensitive)>(sensitive); home missing>created")
	h.Fails(bob, "killed")
	h.Sh("mkdir -m 0 /home/bob")
	h.Converge(bob, "update; home unfinished>created")
	h.Expect("stat -c %U /home/ada /home/bob; rmdir /home/bob", "ada\nbob")
	h.Converge(bob, "")
}

func TestSharedHomeLocksNobodyOut(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	keys := []string{newKey(h, "k")}
	h.Sh("mkdir -p /srv/drop /root/.ssh; useradd -M -d /srv/drop upload; echo roots >/root/.ssh/authorized_keys; ln -s /root /home/admin; useradd -M -u 2000 admin")
	converge(t, h, &User{Name: "ada", Home: "/srv/drop", AuthorizedKeys: keys})
	h.Fails(&User{Name: "bob", Home: "/srv/drop", AuthorizedKeys: []string{}}, "ada has the same home")
	h.Expect(loginAsAda, "ada", "k", "no")

	h.Fails(&User{Name: "admin", AuthorizedKeys: keys}, "belongs to root")
	h.Converge(&User{Name: "admin", Absent: true}, "remove; account uid 2000>")
	h.Expect("cat /root/.ssh/authorized_keys", "roots")
}
