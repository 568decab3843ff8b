package hostfs

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// checkAttributes returns an ErrImmutable if chattr has protected e.
func (e entry) checkAttributes() error {
	var st unix.Statx_t
	if unix.Statx(e.dir.fd, e.name, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT, 0, &st) != nil {
		return nil // the change itself will say what is wrong
	}
	switch {
	case st.Attributes&unix.STATX_ATTR_IMMUTABLE != 0:
		return &immutableError{e.path(), "immutable", "i"}
	case st.Attributes&unix.STATX_ATTR_APPEND != 0:
		return &immutableError{e.path(), "append-only", "a"}
	}
	return nil
}

// checkFileSystem refuses the kernel's own file systems, in which no file can be made or replaced.
func (e entry) checkFileSystem() error {
	var st unix.Statfs_t
	if unix.Fstatfs(e.dir.fd, &st) != nil {
		return nil
	}
	switch setting, isSysctl := strings.CutPrefix(e.path(), "/proc/sys/"); {
	case st.Type == unix.PROC_SUPER_MAGIC && isSysctl:
		return fmt.Errorf(`/proc/sys holds kernel settings, not files; set %s in a file in /etc/sysctl.d that notifies an exec of "sysctl --system"`,
			strings.NewReplacer("/", ".", ".", "/").Replace(setting))
	case st.Type == unix.PROC_SUPER_MAGIC, st.Type == unix.SYSFS_MAGIC, st.Type == unix.CGROUP2_SUPER_MAGIC:
		return errors.New("it is an interface of the kernel, not a file on a disk; write to it in an exec step with a guard")
	}
	return nil
}
