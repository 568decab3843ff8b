package hostfs

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func (e entry) isMount() (bool, error) {
	var st unix.Statx_t
	err := unix.Statx(e.dir.fd, e.name, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT, 0, &st)
	if err == nil && st.Attributes_mask&unix.STATX_ATTR_MOUNT_ROOT != 0 {
		return st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0, nil
	}
	return e.isMountByID()
}

// isMountByID serves before Linux 5.8. Device numbers would miss a bind mount.
func (e entry) isMountByID() (bool, error) {
	fd, err := unix.Openat(e.dir.fd, e.name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false, err
	}
	defer unix.Close(fd)
	own, parent := mountID(fd), mountID(e.dir.fd)
	if own == "" || parent == "" {
		return false, errors.New("without /proc, this kernel cannot say whether it is a mount point")
	}
	return own != parent, nil
}

// mountID returns "" if the kernel does not tell.
func mountID(fd int) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/self/fdinfo/%d", fd))
	_, rest, _ := strings.Cut(string(text), "mnt_id:")
	id, _, _ := strings.Cut(rest, "\n")
	return id
}
