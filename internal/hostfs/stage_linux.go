package hostfs

import "golang.org/x/sys/unix"

func exchange(a, b entry) error {
	return unix.Renameat2(a.dir.fd, a.name, b.dir.fd, b.name, unix.RENAME_EXCHANGE)
}

// syncAll flushes d's file system: one flush for each of many files is far slower.
func (d *dir) syncAll() error { return unix.Syncfs(d.fd) }
