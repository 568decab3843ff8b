package firecracker

import (
	"context"
	"net"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

func reflink(dest, source *os.File) error {
	return unix.IoctlFileClone(int(dest.Fd()), int(source.Fd()))
}

// dialSocket goes through a descriptor. A jail's path is too long for a socket's
// address, and its owner could put a link there that root must not follow.
func dialSocket(ctx context.Context, path string) (net.Conn, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(fd)
	return new(net.Dialer).DialContext(ctx, "unix", "/proc/self/fd/"+strconv.Itoa(fd))
}

// blockingMountOption returns the option of a path's mount under which no jail works, or "".
func blockingMountOption(path string) string {
	var mount unix.Statfs_t
	switch err := unix.Statfs(path, &mount); {
	case err != nil:
	case mount.Flags&unix.ST_NODEV != 0:
		return "nodev"
	case mount.Flags&unix.ST_NOEXEC != 0:
		return "noexec"
	}
	return ""
}
