package facts

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"github.com/zclconf/go-cty/cty"
	"golang.org/x/sys/unix"
)

// mountpoints describes the host's own file systems. measure is statfs(2).
func (h host) mountpoints(measure func(string, *unix.Statfs_t) error) group {
	mounts, _ := mountinfo.GetMountsFromReader(strings.NewReader(h.read("proc/self/mountinfo")), nil)
	var mayHang []string
	for _, m := range mounts {
		if !isLocal(m.FSType) {
			mayHang = append(mayHang, m.Mountpoint)
		}
	}
	all := group{}
	for _, m := range mounts {
		if isPlumbing(m) {
			continue
		}
		mount := group{"options": mountOptions(m)}
		mount.text("device", h.mountedDevice(m))
		mount.text("filesystem", m.FSType)
		// The way to a local mount may lead through a server's, or an automount.
		isSafe := !slices.ContainsFunc(mayHang, func(other string) bool { return strings.HasPrefix(m.Mountpoint+"/", path.Clean(other)+"/") })
		var space unix.Statfs_t
		if isSafe && isLocal(m.FSType) && measure(m.Mountpoint, &space) == nil {
			mount.space(space)
		}
		all.group(strings.ToValidUTF8(m.Mountpoint, "\uFFFD"), mount)
	}
	return all
}

// isLocal reports whether the kernel answers for a type of file system without asking
// a server or a program.
func isLocal(kind string) bool {
	return slices.Contains([]string{
		"ext4", "ext3", "ext2", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "jfs", "vfat", "exfat", "ntfs3",
		"tmpfs", "devtmpfs", "ramfs", "overlay", "squashfs", "erofs", "iso9660",
	}, kind)
}

// isPlumbing picks out the kernel's own interfaces, and the mounts that come and go with
// logins, containers and snaps.
func isPlumbing(m *mountinfo.Info) bool {
	folders := []string{
		"/proc", "/sys", "/dev/pts", "/dev/mqueue", "/dev/hugepages", "/run/user", "/run/credentials", "/run/netns", "/run/docker",
		"/run/containerd", "/run/k3s", "/run/snapd", "/run/systemd", "/snap",
	}
	parents := []string{"/var/lib/docker/", "/var/lib/containers/", "/var/lib/containerd/", "/var/lib/kubelet/"}
	return m.FSType == "autofs" || m.FSType == "nsfs" || m.FSType == "overlay" && m.Mountpoint != "/" && strings.HasSuffix(m.Mountpoint, "/merged") ||
		slices.ContainsFunc(folders, func(folder string) bool { return m.Mountpoint == folder || strings.HasPrefix(m.Mountpoint, folder+"/") }) ||
		slices.ContainsFunc(parents, func(parent string) bool { return strings.HasPrefix(m.Mountpoint, parent) })
}

// mountOptions joins those of the mount and of its file system, as /proc/mounts does.
func mountOptions(m *mountinfo.Info) cty.Value {
	options := strings.Split(m.Options, ",")
	for option := range strings.SplitSeq(m.VFSOptions, ",") {
		if option == "ro" {
			options[0] = option
		} else if option != "rw" && option != "" {
			options = append(options, option)
		}
	}
	values := make([]cty.Value, len(options))
	for i, option := range options {
		values[i] = cty.StringVal(strings.ToValidUTF8(option, "\uFFFD"))
	}
	return cty.TupleVal(values)
}

// mountedDevice names the disk behind /dev/root, which is no file.
func (h host) mountedDevice(m *mountinfo.Info) string {
	if m.Source == "/dev/root" {
		for line := range strings.Lines(h.read(fmt.Sprintf("sys/dev/block/%d:%d/uevent", m.Major, m.Minor))) {
			if name, ok := strings.CutPrefix(line, "DEVNAME="); ok {
				return "/dev/" + strings.TrimSpace(name)
			}
		}
	}
	return m.Source
}

// space counts capacity as df does: against what users other than root can have.
func (g group) space(s unix.Statfs_t) {
	block := int64(s.Frsize) //nolint:unconvert // its type depends on the processor
	used, available := int64(s.Blocks-s.Bfree)*block, int64(s.Bavail)*block
	g.size("size", int64(s.Blocks)*block)
	g.size("used", used)
	g.size("available", available)
	g.text("capacity", fmt.Sprintf("%.2f%%", 100*float64(used)/float64(max(used+available, 1))))
}
