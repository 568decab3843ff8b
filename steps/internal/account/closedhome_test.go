package account

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestTheNextUseraddCannotReadARemovedUsersFiles(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	ada := &User{Name: "ada", AuthorizedKeys: []string{newKey(h, "k")}}
	converge(t, h, ada)
	uid := h.Sh("id -u ada")
	h.Sh(`chmod 750 /home/ada; touch /srv/outside /home/ada/roots; install -o ada -g mail -m 660 k.pub /var/mail/ada
		su ada -c 'cd; mkdir -p a/b; echo mine >a/b/diary; ln -s /srv/outside link'`)
	converge(t, h, &User{Name: "ada", Absent: true})

	h.Expect("useradd -m eve; id -u eve", uid)
	h.Expect("su eve -c 'cat /home/ada/a/b/diary || ls /home/ada || cat /var/mail/ada || chmod 777 /home/ada' 2>/dev/null || echo refused", "refused")

	h.Converge(ada, "create; home closed>open; authorized_keys >1 key")
	h.Converge(ada, "")
	h.Expect("cd /home/ada; stat -c '%U:%G %a' . /var/mail/ada; stat -c %U:%G a/b/diary link roots /srv/outside /home/eve",
		"ada:ada 750\nada:mail 660\nada:ada\nada:ada\nroot:root\nroot:root\neve:eve")
	h.Expect("find /home/ada -user eve -o -group eve", "")
	h.Expect(loginAsAda, "ada", "k", "no")
}

func TestAClosedHomeComesBack(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	const describe = `stat -c '%U %a' "$1" "$1/data"`

	h.Sh("useradd -r -d /var/lib/svc svc; install -d -o svc -m 2751 /var/lib/svc /var/lib/svc/data")
	converge(t, h, &User{Name: "svc", Absent: true})
	h.Expect(describe, "root 700\nUNKNOWN 2751", "/var/lib/svc")
	converge(t, h, &User{Name: "svc", System: true, Home: "/var/lib/svc", UID: new(400)})
	h.Expect(describe, "svc 2751\nsvc 2751", "/var/lib/svc")

	h.Sh("useradd -M -u 2000 sftp; mkdir -m 755 /home/sftp; install -d -o sftp /home/sftp/data")
	converge(t, h, &User{Name: "sftp", Absent: true})
	h.Expect(describe, "root 700\nUNKNOWN 755", "/home/sftp")
	converge(t, h, &User{Name: "renamed", Home: "/home/sftp", UID: new(2000)})
	h.Expect(describe, "root 755\nrenamed 755", "/home/sftp")

	// A removal that dies after closing is tried again, and then given up.
	h.Sh(`useradd -m ada; chmod 711 /home/ada; install -d -o ada /home/ada/data
		printf '#!/bin/sh\nkill -9 $$\n' >/usr/local/sbin/userdel; chmod +x /usr/local/sbin/userdel`)
	h.Fails(&User{Name: "ada", Absent: true}, "killed")
	h.Fails(&User{Name: "ada", Absent: true}, "killed")
	h.Converge(&User{Name: "ada"}, "update; account expired>open; home closed>open")
	h.Expect(describe, "ada 711\nada 755", "/home/ada")
}

func TestAHomeThatOthersNeedIsNotClosed(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Sh("useradd -m -d /srv/site site; chmod 755 /srv/site; useradd -m -d /srv/site/editor editor; useradd -M -d /usr/share guest")
	converge(t, h, &User{Name: "site", Absent: true})
	h.Warned("editor has a home there too")
	converge(t, h, &User{Name: "guest", Absent: true})
	h.Expect("stat -c %a /srv/site /usr/share", "755\n755")
}
