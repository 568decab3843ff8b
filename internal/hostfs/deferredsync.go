package hostfs

import (
	"errors"

	"golang.org/x/sys/unix"
)

// WithDeferredSync runs work, in which new files, folders and links share one sync of
// their folder. Each is on disk before it gets its name, so a power cut leaves it
// whole or missing. The caller calls Sync before it relies on any of them.
func (f *FS) WithDeferredSync(work func() error) error {
	f.deferSync = true
	defer func() { f.deferSync = false }()
	return work()
}

// Sync makes durable the names that were created within WithDeferredSync.
func (f *FS) Sync() error {
	var errs []error
	for _, d := range f.unsynced {
		errs = append(errs, pathError("sync", d.path, d.sync()))
		_ = unix.Close(d.fd)
	}
	clear(f.unsynced)
	return errors.Join(errs...)
}

// rename moves staged to e, and returns the function that makes that durable.
//
// Only the sync of a new name is deferred here. After a replacement, a file system with no
// journal could reuse the old file's blocks while the folder on disk still names them. A
// replacement also syncs the earlier new names first, since its content may refer to them.
func (f *FS) rename(staged, e entry) (sync func() error, err error) {
	sync = e.dir.sync
	if f.deferSync {
		if _, err := e.lstat(); IsAbsent(err) {
			sync = func() error { return f.syncLater(e.dir) }
		} else if err := f.Sync(); err != nil {
			return nil, err
		}
	}
	return sync, staged.moveTo(e)
}

func (f *FS) syncLater(d *dir) error {
	var st unix.Stat_t
	if err := unix.Fstat(d.fd, &st); err != nil {
		return err
	}
	id := fileID{uint64(st.Dev), st.Ino} //nolint:unconvert // Dev is narrower on darwin
	if f.unsynced[id] != nil {
		return nil
	}
	own, err := d.duplicate()
	if err != nil {
		return d.sync()
	}
	if f.unsynced == nil {
		f.unsynced = map[fileID]*dir{}
	}
	if f.unsynced[id] = own; len(f.unsynced) >= maxOpenDirs {
		return f.Sync()
	}
	return nil
}

type fileID struct{ device, inode uint64 }
