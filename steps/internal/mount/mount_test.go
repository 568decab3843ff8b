package mount

import (
	"os"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func mounting(device, dest, kind string, options ...string) *Mount {
	return &Mount{Device: device, Dest: dest, Type: kind, Options: options, Mounted: true}
}

// settle makes a change, and returns the step that rolls back its live part.
func settle(t *testing.T, h *steptest.Host, m *Mount, want string) (undo step.Step) {
	t.Helper()
	change, err := h.Plan(m)
	if got := steptest.Describe(change); err != nil || !strings.HasPrefix(got, want) {
		t.Fatalf("got change %q and error %v, want one that starts with %q", got, err, want)
	}
	h.Converge(m, steptest.Describe(change))
	return revert(m.Footprint().Claims[0], []string{change.Undo}).After
}

func TestMountsOnARealKernel(t *testing.T) {
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	const uuid = "0b5e1c1e-5a2f-4d2b-9c55-7d1a2f3b4c5d"
	disks := strings.Fields(steptest.NewHost(t).Sh(`cd /srv; truncate -s 8M one two blank
		mke2fs -qt ext4 -U ` + uuid + ` one; mke2fs -qt ext4 -L 'my disk' two
		for disk in one two blank; do losetup --show -f $disk; done; udevadm settle`))

	t.Run("what cannot be mounted leaves no trace", func(t *testing.T) {
		h := steptest.NewHost(t)
		before := h.Sh("cat /etc/fstab /proc/mounts")
		h.Fails(mounting(disks[2], "/mnt/a/b", "ext4"), "cannot mount")
		h.Fails(mounting(disks[0], "/mnt/a/b", "ext4", "noexce"), "cannot mount")
		h.Misses(mounting("LABEL=gone", "/mnt/a/b", "ext4", "nofail"), "LABEL=gone")
		h.Fails(mounting(disks[0], "/srv", "ext4"), "it is not empty")
		h.Fails(mounting(disks[2], "none", "swap"), "cannot swap on")
		h.Fails(mounting(disks[0], "/run", "ext4"), "neither what the step nor what fstab says")
		h.Expect("cat /etc/fstab /proc/mounts; ls /mnt; cmp -n 8M /srv/blank /dev/zero", before)
	})
	t.Run("a disk through its life", func(t *testing.T) {
		h := steptest.NewHost(t)
		const dest = `/mnt/a b\"$(id)%#`
		shows := func(want string) { t.Helper(); h.Expect(`findmnt -no SOURCE,VFS-OPTIONS "$1" | tr -s ' '`, want, dest) }
		settle(t, h, mounting("UUID="+uuid, dest, "ext4", "noexec,noatime"), "create; mounted false>true")
		h.Sh(`umount "$1"; mount "$1"; mount -o remount,ro,exec "$1"`, dest)
		h.Converge(mounting("UUID="+uuid, dest, "ext4", "noexec,noatime"), "update; options ro,exec>rw,noexec")

		h.Fails(mounting("UUID="+uuid, dest, "ext4", "noexec,noatime,comit=1"), "cannot remount")
		h.Fails(mounting("UUID="+uuid, dest, "xfs"), "cannot mount")
		shows(disks[0] + " rw,noexec,noatime")

		h.Sh("cp /etc/fstab fstab")
		undo := settle(t, h, mounting("UUID="+uuid, dest, "ext4", "nodev"), "update; options dev,noexec,noatime>nodev,exec,relatime")
		h.Sh("cp fstab /etc/fstab")
		h.Converge(undo, "update; options nodev,exec,relatime>dev,noexec,noatime; mounted >")

		labelled := mounting("LABEL=my disk", dest, "auto")
		busy, err := os.Open(dest)
		if err != nil {
			t.Fatal(err)
		}
		h.Fails(labelled, "busy")
		h.Fails(h.Orphan(Kind(), mounting("UUID="+uuid, dest, "ext4"), true), "busy")
		h.Sh("cmp fstab /etc/fstab")
		busy.Close()

		undo = settle(t, h, labelled, "replace; device UUID=")
		shows(disks[1] + " rw,relatime")
		h.Sh("cp fstab /etc/fstab")
		h.Converge(undo, "update; mounted >")
		shows(disks[0] + " rw,noexec,noatime")

		h.Converge(h.Orphan(Kind(), labelled, true), "")
		h.Warned("something else has changed its device")
		settle(t, h, &Mount{Device: disks[0], Dest: dest, Type: "ext4"}, "update; mounted true>false")
		h.Expect(`findmnt --fstab -no OPTIONS "$1"`, "noauto", dest)
	})
	t.Run("binds, files and nested mounts", func(t *testing.T) {
		h := steptest.NewHost(t)
		h.Sh("mkdir -p /srv/www; echo hi >/srv/www/index; ln -s www /srv/link")
		undo := settle(t, h, mounting("", "/mnt/jail", "tmpfs", "size=1m"), "create")
		settle(t, h, mounting("/srv/link", "/mnt/jail/www", "auto", "bind", "ro"), "create")
		settle(t, h, mounting("/srv/www/index", "/mnt/jail/etc/index", "bind"), "create")
		settle(t, h, mounting("/home", "/home", "none", "bind,noexec"), "create")
		h.Expect("cat /mnt/jail/www/index /mnt/jail/etc/index; ! touch /mnt/jail/www/x 2>/dev/null && touch /srv/www/x", "hi\nhi")
		h.Sh("mount -o remount,size=2m /mnt/jail; umount /home; losetup -d $1", disks[1])
		h.Converge(mounting("", "/mnt/jail", "tmpfs", "size=1m"), "update; options size=2048k>size=1m")
		settle(t, h, mounting("/srv/two", "/mnt/jail/image", "ext4", "loop"), "create")
		settle(t, h, mounting("overlay", "/mnt/jail/both", "overlay", "ro,lowerdir=/srv/debs:/opt"), "create")
		settle(t, h, mounting("overlay", "/mnt/jail/both", "overlay", "ro,lowerdir=/srv/www:/opt"), "replace")
		h.Expect("cat /mnt/jail/both/index", "hi")
		h.Converge(undo, "update; mounted >")
		h.Sh("! grep jail /proc/mounts && test ! -e /mnt/jail")
	})
	t.Run("swap", func(t *testing.T) {
		h := steptest.NewHost(t)
		h.Sh("dd if=/dev/zero of='/srv/swap file' bs=1M count=2 2>/dev/null; chmod 600 /srv/swap*; mkswap -q /srv/swap*")
		settle(t, h, mounting("", "/srv/swap file", "swap", "pri=3"), `create; mounted false>true; fstab >/srv/swap\040file none swap pri=3 0 0`)
		swap := mounting("/srv/swap file", "none", "swap", "pri=4")
		settle(t, h, swap, "update; priority 3>4")
		settle(t, h, &Mount{Device: "/srv/swap file", Type: "swap", Absent: true}, "remove; mounted true>false")
		h.Sh("! grep srv/swap /proc/swaps /etc/fstab")
	})
}
