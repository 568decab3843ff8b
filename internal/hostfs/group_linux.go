package hostfs

import "golang.org/x/sys/unix"

// canSyncFileSystem reports whether that is known to be as good as a sync of each file. Through
// FUSE, for one, it does nothing.
func (d *dir) canSyncFileSystem() bool {
	var system unix.Statfs_t
	if unix.Fstatfs(d.fd, &system) != nil {
		return false
	}
	switch uint32(system.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, unix.TMPFS_MAGIC:
		return true
	}
	return false
}

// syncFileSystem syncs the one that holds an open file.
func syncFileSystem(fd int) error {
	if err := unix.Syncfs(fd); err != nil {
		return err
	}
	// An ext4 without a journal writes some metadata after it has flushed the disk's cache.
	return unix.Fsync(fd)
}

// writebackError returns what syncfs does not tell before Linux 5.8.
func writebackError(fd int) error {
	return unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WAIT_AFTER)
}

// pin returns a descriptor that keeps e from being freed.
func (e entry) pin() (int, error) {
	return unix.Openat(e.dir.fd, e.name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
}
