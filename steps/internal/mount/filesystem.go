package mount

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A mountTable is the kernel's, in the order of mounting.
type mountTable []*mountinfo.Info

// A fileSystem is one that is mounted. It is judged by the table, and never entered,
// since a server that is down would hang that.
type fileSystem struct {
	*mountinfo.Info
	table mountTable
}

var _ attachment = fileSystem{}

func readMounts(host *step.Host) (mountTable, error) {
	table, err := step.Table(host, func() (*mountTable, error) {
		mounts, err := mountinfo.GetMounts(nil)
		return new(mountTable(mounts)), err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot list the mounts: %w", err)
	}
	return *table, nil
}

// holding returns the mount that a path without links lies in, as if except were not there.
func (t mountTable) holding(name string, except *mountinfo.Info) (holder *mountinfo.Info) {
	for _, m := range t {
		if m == except || !hostfs.Within(name, m.Mountpoint) {
			continue
		}
		if holder == nil || len(m.Mountpoint) >= len(holder.Mountpoint) || t.covers(m, holder) {
			holder = m
		}
	}
	return holder
}

// covers reports whether top, which is listed later and higher up, hides m. It does unless m
// is mounted in it, as /dev is in a root that the initramfs mounted later.
func (t mountTable) covers(top, m *mountinfo.Info) bool {
	for range t {
		i := slices.IndexFunc(t, func(other *mountinfo.Info) bool { return other.ID == m.Parent })
		if i < 0 || t[i] == top {
			return i < 0
		}
		m = t[i]
	}
	return true
}

func findMount(host *step.Host, e entry) (attachment, error) {
	table, err := readMounts(host)
	if err != nil {
		return nil, err
	}
	dest := e.Dest
	m := table.holding(dest, nil)
	if m == nil || m.Mountpoint != dest {
		if dest, err = host.FS.RealPath(dest); hostfs.IsAbsent(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		m = table.holding(dest, nil)
	}
	if m == nil || m.Mountpoint != dest {
		return nil, nil
	}
	return fileSystem{m, table}, nil
}

// mountedBelow returns the mounts below e, last first. It leaves out those whose parent shares
// its events with a mount elsewhere, as in an rbind: unmounting one would unmount it there too.
func mountedBelow(host *step.Host, e entry) (below []entry) {
	table, _ := readMounts(host) // without it, the unmount says that it is busy
	isInside := func(m *mountinfo.Info) bool { return !e.isSwap() && hostfs.Within(m.Mountpoint, e.Dest) }
	for _, m := range slices.Backward(table) {
		i := slices.IndexFunc(table, func(other *mountinfo.Info) bool { return other.ID == m.Parent })
		if i < 0 || !isInside(m) || m.Mountpoint == e.Dest {
			continue
		}
		isPeer := func(other *mountinfo.Info) bool {
			return other.Optional != "" && other.Optional == table[i].Optional && !isInside(other)
		}
		if !slices.ContainsFunc(table, isPeer) {
			below = append(below, entry{Dest: m.Mountpoint})
		}
	}
	return below
}

func (f fileSystem) is(ctx context.Context, host *step.Host, e entry) bool {
	subvolume := e.value("subvol")
	switch {
	case f.FSType == "autofs":
		return e.has("x-systemd.automount")
	case e.isBind():
		if f.isBindOf(path.Clean(e.Device)) {
			return true
		}
		source, err := host.FS.RealPath(e.Device)
		return err == nil && f.isBindOf(source)
	case !sameType(e.Type, f.FSType), subvolume != "" && path.Join("/", subvolume) != f.Root:
		return false
	case devicePath(e) != "" && f.FSType != "fuse" && !strings.HasPrefix(f.FSType, "fuse."):
		return namesDevice(ctx, host, e, f.isOn) || f.FSType == "btrfs" && f.isMemberOf(e)
	case strings.ContainsAny(e.Device, ":/") && !strings.HasPrefix(f.FSType, "fuse"):
		return strings.TrimRight(e.Device, "/") == strings.TrimRight(f.Source, "/")
	}
	// The name of a tmpfs means nothing, and FUSE programs report what they like.
	return e.Type != "auto" || e.Device == f.Source
}

func sameType(declared, live string) bool {
	aliases := map[string][]string{
		"nfs": {"nfs4"}, "smb3": {"cifs"}, "cifs": {"smb3"}, "exfat": {"fuseblk"},
		"ntfs": {"fuseblk", "ntfs3"}, "ntfs-3g": {"fuseblk"}, "efs": {"nfs4"},
	}
	return declared == "auto" || declared == live || slices.Contains(aliases[declared], live) ||
		live == "fuse."+declared || strings.HasPrefix(declared, "fuse") && strings.HasPrefix(live, "fuse")
}

func (f fileSystem) isBindOf(source string) bool {
	holder := f.table.holding(source, f.Info)
	return holder != nil && holder.Major == f.Major && holder.Minor == f.Minor &&
		path.Join(holder.Root, strings.TrimPrefix(source, holder.Mountpoint)) == f.Root
}

// isOn takes a block device, or the file behind a loop device.
func (f fileSystem) isOn(device string) bool {
	if number := blockNumber(device); number != 0 {
		return number == unix.Mkdev(uint32(f.Major), uint32(f.Minor)) || number == blockNumber(f.Source)
	}
	return device != "" && (device == f.Source || sameFile(device, f.backingFile()))
}

func (f fileSystem) backingFile() string {
	name, _ := os.ReadFile("/sys/block/" + path.Base(f.Source) + "/loop/backing_file") // only a loop device has one
	return strings.TrimSuffix(string(name), "\n")
}

// isMemberOf is for a btrfs on several devices, of which the table names any one.
func (f fileSystem) isMemberOf(e entry) bool {
	name, value, _ := e.tag()
	_, err := os.Stat(path.Join("/sys/fs/btrfs", value, "devices", path.Base(f.Source)))
	return name == "UUID" && err == nil
}

func (f fileSystem) describe() entry {
	e := entry{Device: f.Source, Dest: f.Mountpoint, Type: f.FSType, Options: f.flags()}
	if file := f.backingFile(); file != "" {
		e.Device = file
	}
	if f.Root != "/" {
		e.Options = append(e.Options, "subvol="+f.Root) // if it is no bind of something in sight
		for _, other := range f.table {
			if source := path.Join(other.Mountpoint, strings.TrimPrefix(f.Root, other.Root)); other != f.Info && f.isBindOf(source) {
				return entry{Device: source, Dest: f.Mountpoint, Type: "none", Options: append(f.flags(), "bind")}
			}
		}
	}
	if size := f.superblock().value("size"); f.FSType == "tmpfs" && size != "" {
		e.Options = append(e.Options, "size="+size)
	}
	return e
}

func (f fileSystem) superblock() entry { return entry{Options: splitOptions(f.VFSOptions)} }
