//go:build !linux

package hostfs

import "golang.org/x/sys/unix"

func (e entry) isMount() (bool, error) {
	var own, parent unix.Stat_t
	if err := unix.Fstatat(e.dir.fd, e.name, &own, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return false, err
	}
	err := unix.Fstat(e.dir.fd, &parent)
	return own.Dev != parent.Dev, err
}
