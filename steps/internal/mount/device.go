package mount

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// devicePath returns the path of an entry's device or file, which for a tag is udev's link.
// It is "" for a device that is only a name, such as a server's share.
func devicePath(e entry) string {
	name, value, isTag := e.tag()
	switch {
	case isTag:
		return "/dev/disk/by-" + strings.ToLower(name) + "/" + udevEscape(value)
	case path.IsAbs(e.Device) && !strings.HasPrefix(e.Device, "//"):
		return e.Device
	}
	return ""
}

func udevEscape(value string) string {
	var text strings.Builder
	for _, c := range []byte(value) {
		if c >= 0x80 || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || strings.IndexByte("#+-.:=@_", c) >= 0 {
			text.WriteByte(c)
		} else {
			fmt.Fprintf(&text, `\x%02x`, c)
		}
	}
	return text.String()
}

// probe reads the disks for a tag, for when udev is late or not there. It returns "" for none.
func probe(ctx context.Context, host *step.Host, e entry) string {
	name, value, isTag := e.tag()
	if !isTag {
		return ""
	}
	var found strings.Builder
	_, _ = host.Proc.Run(ctx, proc.Command{Argv: []string{"findfs", name + "=" + value}, Stdout: &found}) // it fails if there is none
	return strings.TrimSpace(found.String())
}

// namesDevice reports whether an entry's device is a path for which is holds.
func namesDevice(ctx context.Context, host *step.Host, e entry, is func(device string) bool) bool {
	return is(devicePath(e)) || is(probe(ctx, host, e))
}

// checkDevice fails for a disk or a file that is not there.
func checkDevice(ctx context.Context, host *step.Host, e entry) error {
	exists := func(device string) bool {
		_, err := os.Stat(device)
		return err == nil
	}
	if devicePath(e) == "" || strings.HasPrefix(e.Type, "fuse") || namesDevice(ctx, host, e, exists) {
		return nil
	}
	return step.Missing("the device "+e.Device, "attach or make it in an earlier step, since a mount step formats nothing")
}

// blockNumber returns the number of a block device, or 0.
func blockNumber(device string) uint64 {
	info, err := os.Stat(device)
	if err != nil || info.Mode().Type() != fs.ModeDevice {
		return 0
	}
	return uint64(info.Sys().(*syscall.Stat_t).Rdev) //nolint:unconvert // its type depends on the system
}

// sameFile reports whether two paths lead to one file, or to one block device.
func sameFile(a, b string) bool {
	if number := blockNumber(a); number != 0 {
		return number == blockNumber(b)
	}
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// checkMountPoint refuses one whose content a mount would hide, and reports whether it exists.
func checkMountPoint(host *step.Host, e entry, hide bool) (exists bool, err error) {
	if e.isSwap() {
		return true, nil
	}
	info, err := host.FS.Stat(e.Dest)
	if hostfs.IsAbsent(err) {
		return false, nil
	}
	if err != nil || hide || e.isBind() && path.Clean(e.Device) == e.Dest {
		return true, err
	}
	const advice = "move that away, or set hide = true"
	if info.Type != fs.ModeDir {
		if info.Size > 0 {
			err = fmt.Errorf("cannot mount over %s: it is %s, which the mount would hide; %s", e.Dest, info.What(), advice)
		}
		return true, err
	}
	names, err := host.FS.ReadDir(e.Dest)
	if len(names) > 0 {
		err = fmt.Errorf("cannot mount over %s: it is not empty, so the mount would hide %q; %s", e.Dest, names[0], advice)
	}
	return true, err
}

// makeMountPoint makes a file for the bind mount of one, and else a folder.
func makeMountPoint(host *step.Host, e entry) error {
	if source, err := os.Stat(e.Device); e.isBind() && err == nil && !source.IsDir() {
		return host.FS.Write(e.Dest, strings.NewReader(""), hostfs.WriteOptions{NewPerms: 0o644})
	}
	return host.FS.MkdirAll(e.Dest, hostfs.Meta{})
}

// removeIfEmpty takes away a mount point that the agent has just made. One that cannot go does no harm.
func removeIfEmpty(host *step.Host, dest string) {
	if info, err := host.FS.Lstat(dest); err == nil && (info.Type == fs.ModeDir || info.Size == 0) {
		_ = host.FS.Remove(dest)
	}
}
