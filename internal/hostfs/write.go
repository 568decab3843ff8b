package hostfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/flock"
)

// WriteOptions say how a file is to be written.
type WriteOptions struct {
	// Meta overrides the mode and owner of the file that is replaced.
	Meta
	// NewPerms is the mode when there is neither such a file nor Meta.Perms.
	NewPerms uint32
	// Validate, if set, must accept the staged copy before it replaces anything.
	Validate func(staged string) error

	// attributes, if set, replace those of the file that is replaced.
	attributes *map[string][]byte
	// own says that the file is the agent's, and inherits nothing. unsynced is as in Durability.
	own, unsynced bool
	// change is what the write belongs to, for a Group to finish.
	change *change
}

// Write puts content at path in one atomic step, which is durable except within
// WithDeferredSync. A file that was there passes on its mode, owner, ACL and extended
// attributes; a link that was there is replaced, not followed. The parent must exist.
func (f *FS) Write(path string, content io.Reader, options WriteOptions) error {
	e, err := f.locateOwned(path)
	if err != nil {
		return pathError("write", path, err)
	}
	defer unix.Close(e.dir.fd)
	if err := e.checkReplaceable(); err != nil {
		return pathError("write", path, err)
	}
	f.clearStaleTemps(e.dir)
	return pathError("write", path, f.replace(e, e.staged(), content, options))
}

// replace writes content to staged, and renames that to e.
func (f *FS) replace(e, staged entry, content io.Reader, options WriteOptions) error {
	if f.group != nil {
		return f.group.add(f, e, content, options)
	}
	lock, err := f.stage(e, staged, content, options)
	if err != nil {
		return err
	}
	defer flock.ReleaseFD(lock)
	return f.commit(e, staged, options)
}

// stage makes staged the whole new version of e, and returns the descriptor that holds its lock.
func (f *FS) stage(e, staged entry, content io.Reader, options WriteOptions) (lock int, err error) {
	file, err := createStaged(staged)
	if err != nil {
		return -1, err
	}
	defer file.Close()
	if lock, err = lockStaged(staged, file); err != nil {
		return -1, err
	}
	err = f.prepare(file, e, content, options)
	if err == nil && !options.unsynced {
		err = unix.Fsync(int(file.Fd()))
	}
	if err == nil {
		err = file.Close() // a program cannot be run while it is open for writing
	}
	if err != nil {
		_ = unix.Unlinkat(staged.dir.fd, staged.name, 0)
		flock.ReleaseFD(lock)
		return -1, err
	}
	return lock, nil
}

// commit validates the staged file or link and renames it to e, or else removes it.
func (f *FS) commit(e, staged entry, options WriteOptions) error {
	var err error
	if options.Validate != nil {
		err = options.Validate(staged.path())
	}
	var sync func() error
	if err == nil {
		sync, err = f.rename(staged, e)
		err = explainBusy(err)
	}
	if err != nil {
		_ = unix.Unlinkat(staged.dir.fd, staged.name, 0)
		return err
	}
	if options.unsynced {
		return nil
	}
	return unfinished(sync())
}

func explainBusy(err error) error {
	if errors.Is(err, unix.EBUSY) {
		return fmt.Errorf("it is a mount point, which cannot be replaced in one step; manage what is mounted there: %w", err)
	}
	return err
}

// prepare gives file all that the new version of e must have.
func (f *FS) prepare(file *os.File, e entry, content io.Reader, options WriteOptions) error {
	if _, err := io.Copy(file, content); err != nil {
		// Users know the file by its real name, not by that of the copy.
		if own := (*fs.PathError)(nil); errors.As(err, &own) && own.Path == file.Name() {
			return own.Err
		}
		return err
	}
	fd := int(file.Fd())
	if options.own {
		return unix.Fchmod(fd, options.NewPerms)
	}
	fresh, err := fstat(fd)
	if err != nil {
		return err
	}
	from, old, err := predecessor(e, options.Meta)
	if err != nil {
		return err
	}
	if from < 0 {
		old = fresh
		old.Perms = options.NewPerms
	} else {
		defer unix.Close(from)
	}
	want := options.Over(old)
	if want.UID != fresh.UID || want.GID != fresh.GID {
		if err := unix.Fchown(fd, want.UID, want.GID); err != nil {
			return fmt.Errorf("cannot give it to %d:%d: %w", want.UID, want.GID, err)
		}
	}
	if options.attributes != nil {
		if err := setAttributes(fd, *options.attributes); err != nil {
			return fmt.Errorf("cannot give it its extended attributes: %w", err)
		}
	} else if from >= 0 {
		if err := inheritAttributes(fd, from); err != nil {
			return fmt.Errorf("cannot keep its extended attributes: %w", err)
		}
	} else if err := f.label(e.staged(), e.path(), 0); err != nil {
		return err
	}
	return unix.Fchmod(fd, want.Perms)
}

// inheritAttributes gives the file open as fd the extended attributes of the
// one open as from. The caller sets the mode afterwards.
func inheritAttributes(fd, from int) error {
	attributes, err := readAttributes(from)
	if err != nil {
		return err
	}
	return setAttributes(fd, attributes)
}

// predecessor opens the file that passes its mode, owner and attributes on to
// the new version of e. The descriptor is -1 if there is none.
func predecessor(e entry, meta Meta) (int, Info, error) {
	old, err := e.lstat()
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && old.Type != 0:
		return -1, old, nil
	case err != nil:
		return -1, old, err
	case e.dir.worldWritable() && !trusted(old.UID) && old.UID != e.dir.info.UID && meta.UID == nil:
		return -1, old, fmt.Errorf("anyone can put a file there, and this one would keep uid %d as its owner; remove it, or name its owner", old.UID)
	}
	fd, err := e.open(old)
	if errors.Is(err, ErrUntrustedLink) {
		return -1, old, nil // a planted hard link has nothing of ours to pass on
	}
	return fd, old, err
}
