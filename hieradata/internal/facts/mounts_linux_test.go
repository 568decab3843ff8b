package facts

import (
	"maps"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/sys/unix"
)

func TestOnlyMountsThatCannotHangAreMeasured(t *testing.T) {
	h := hostWith("sys/dev/block/8:1/uevent", "MAJOR=8\nDEVNAME=sda1", "proc/self/mountinfo", `20 1 8:1 / / rw,relatime - ext4 /dev/root rw,discard
21 20 0:4 / /proc rw - proc proc rw
22 20 0:5 / /mnt/my\040share rw - nfs4 server:/x ro,hard
23 22 0:6 / /mnt/my\040share/cache rw - tmpfs tmpfs rw
24 20 0:7 / /run/user/1000 rw - tmpfs tmpfs rw
25 20 0:8 / /var/lib/docker/containers/a/mounts/shm rw - tmpfs shm rw
26 20 0:9 / /data rw - autofs systemd-1 rw
27 26 8:2 / /data rw - xfs /dev/sda2 rw
28 20 0:10 / /bucket rw - fuse.s3fs s3fs rw`)
	var measured []string
	mounts := h.mountpoints(func(name string, space *unix.Statfs_t) error {
		measured, *space = append(measured, name), unix.Statfs_t{Frsize: 1024, Blocks: 2048, Bfree: 1024, Bavail: 512}
		return nil
	})
	if !slices.Equal(measured, []string{"/"}) {
		t.Errorf("measured %q", measured)
	}
	if got := slices.Sorted(maps.Keys(mounts)); !slices.Equal(got, []string{"/", "/bucket", "/data", "/mnt/my share", "/mnt/my share/cache"}) {
		t.Errorf("listed %q", got)
	}
	if got := show(mounts, "/.device /.filesystem /.size /.used_bytes /.capacity /bucket.size"); got != "/dev/sda1|ext4|2.00 MiB|1048576|66.67%|-" {
		t.Error(got)
	}
	if got := mounts["/mnt/my share"].GetAttr("options").AsValueSlice(); len(got) != 2 || got[0].AsString() != "ro" {
		t.Errorf("the share's options are %#v", got)
	}
}

func TestARebootIsRequiredByANoteOrANewKernel(t *testing.T) {
	now := time.Now()
	withKernel := func(release string, age time.Duration) host {
		h := hostWith("proc/uptime", "3600.5 100")
		h.root.(fstest.MapFS)["lib/modules/"+release+"/modules.dep"] = &fstest.MapFile{ModTime: now.Add(-age)}
		return h
	}
	for name, c := range map[string]struct {
		host host
		want bool
	}{
		"a container":              {hostWith(), false},
		"a note":                   {hostWith("run/reboot-required", ""), true},
		"a new kernel":             {withKernel("6.10.0-arch1", time.Minute), true},
		"one that the boot passed": {withKernel("6.10.0-arch1", 2*time.Hour), false},
		"new modules for this one": {withKernel("6.7.1-arch1", time.Minute), false},
	} {
		if got := c.host.rebootRequired(now); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
