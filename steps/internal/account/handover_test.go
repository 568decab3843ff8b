package account

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/file"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func TestAHomeThatAnEarlierStepMadeIsHandedOver(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Sh("mkdir -p /home/ada/.config /srv/app/etc /srv/next; touch /srv/app/etc/app.conf")
	h.Sh("echo HOME_MODE 0750 >>/etc/login.defs")
	h.Declare(&file.File{Dest: "/srv/app/etc/app.conf"}, &file.Directory{Dest: "/srv/next"})

	h.Converge(&User{Name: "ada", AuthorizedKeys: []string{newKey(h, "k")}}, "create; home root's>ada's; authorized_keys >1 key")
	h.Converge(&User{Name: "app", Home: "/srv/app"}, "create; home root's>app's; home >/srv/app")
	h.Sh("su ada -c 'touch ~/mine'; su app -c 'touch ~/mine'")
	h.Expect("stat -c %U /srv/app/etc/app.conf", "root")
	h.Expect(loginAsAda, "ada", "k", "no")

	h.Converge(&User{Name: "app", Home: "/srv/next"}, "update; home root's>app's; home /srv/app>/srv/next")
	h.Expect("stat -c '%U:%G %a' /home/ada /srv/next", "ada:ada 750\napp:app 755")
}

func TestAFolderThatMayBeRootsOwnIsNeverHandedOver(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Container) {
		return
	}
	h := steptest.NewHost(t)
	h.Sh("mkdir -p /srv/chroot /opt/tool /home/bob /home/old; touch /opt/tool/run; install -d -o 4000 /home/bob/theirs; useradd -M old")
	h.Declare(&file.Directory{Dest: "/srv/chroot", User: "root"})

	h.Fails(&User{Name: "tool", Home: "/opt/tool"}, "it belongs to root, and holds run")
	h.Fails(&User{Name: "bob"}, "holds theirs")
	h.Sh("! getent passwd tool bob")

	converge(t, h, &User{Name: "tool", Home: "/opt/tool", System: true})
	converge(t, h, &User{Name: "sftp", Home: "/srv/chroot"})
	converge(t, h, &User{Name: "guest", Home: "/mnt"})
	h.Converge(&User{Name: "old", Home: "/home/old"}, "") // an account that exists keeps the home that it has
	h.Expect("stat -c %U /opt/tool /srv/chroot /mnt /home/old /home/bob | uniq", "root")
}
