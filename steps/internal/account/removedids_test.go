package account

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestNumbersStayWithTheHome(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	ada := &User{Name: "ada", AuthorizedKeys: []string{newKey(h, "k")}}
	svc := &User{Name: "svc", System: true}
	converge(t, h, ada)
	converge(t, h, svc)
	ids, systemUID := h.Sh("stat -c %u:%g /home/ada"), h.Sh("id -u svc")
	converge(t, h, &User{Name: "ada", Absent: true})
	converge(t, h, &User{Name: "svc", Absent: true})

	h.Converge(&Group{Name: "team"}, "create")
	h.Converge(&User{Name: "bob"}, "create")
	converge(t, h, &User{Name: "low", UID: new(500)})
	converge(t, h, &User{Name: "next", System: true})
	h.Expect("stat -c %U:%G /home/ada; ! getent passwd $1; test $(id -u next) -lt 1000", "root:UNKNOWN", systemUID)

	ada.Home = "/home/ada"
	converge(t, h, ada)
	converge(t, h, svc)
	h.Expect("echo $(id -u ada):$(id -g ada) $(id -u svc)", ids+" "+systemUID)
	h.Expect(loginAsAda, "ada", "k", "yes")
}

func TestHomeOfAUserDeletedByHand(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Sh("useradd -m ada; userdel ada")
	h.Converge(&User{Name: "bob"}, "create")
	h.Converge(&User{Name: "ada"}, "create")
	h.Expect("stat -c %U:%G /home/ada /home/bob", "ada:ada\nbob:bob")
}

func TestNobodyGetsAStrangersHome(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	converge(t, h, &User{Name: "ada", UID: new(2000)})
	converge(t, h, &User{Name: "ada", Absent: true})
	h.Fails(&User{Name: "bob", Home: "/home/ada"}, "the files of ada, who was removed")
	converge(t, h, &User{Name: "bob", UID: new(2000)})
	h.Warned("all the files that ada left")

	h.Sh("chown 2000 /home/ada") // as a home that was never closed
	h.Fails(&User{Name: "ada"}, "which bob has now")
	h.Sh("! getent passwd ada; chown -R 3000:3000 /home/ada")
	converge(t, h, &User{Name: "ada", UID: new(3000)})
	h.Expect("stat -c %U:%G /home/ada", "ada:ada")
}
