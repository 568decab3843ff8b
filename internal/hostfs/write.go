package hostfs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// WriteOptions say how a file is to be written.
type WriteOptions struct {
	// Meta overrides the mode and owner of the file that is replaced.
	Meta
	// NewPerms is the mode when there is neither such a file nor Meta.Perms.
	NewPerms uint32
	// Validate, if set, judges the finished copy before it replaces anything.
	Validate func(staged string) error
}

// Write puts content at path in one atomic, durable step. A file that was
// there passes on its mode, owner, ACL and extended attributes; a link that
// was there is replaced, not followed. The parent must exist.
func (f *FS) Write(path string, content io.Reader, options WriteOptions) error {
	e, err := f.locate(path)
	if err != nil {
		return pathError("write", path, err)
	}
	// Reading content or validating may use f, and so close its folders.
	parent := *e.dir
	if parent.fd, err = unix.FcntlInt(uintptr(parent.fd), unix.F_DUPFD_CLOEXEC, 0); err != nil {
		return pathError("write", path, err)
	}
	defer unix.Close(parent.fd)
	return pathError("write", path, replace(entry{&parent, e.name}, content, options))
}

func replace(e entry, content io.Reader, options WriteOptions) error {
	staged := e.staged()
	file, err := createStaged(staged)
	if err != nil {
		return err
	}
	defer file.Close()
	lock, err := lockStaged(staged, file)
	if err != nil {
		return err
	}
	defer unix.Close(lock)
	err = prepare(file, e, content, options)
	if err == nil {
		err = file.Close() // a program cannot be run while it is open for writing
	}
	if err == nil && options.Validate != nil {
		err = options.Validate(staged.path())
	}
	if err == nil {
		err = unix.Renameat(e.dir.fd, staged.name, e.dir.fd, e.name)
		if errors.Is(err, unix.EBUSY) {
			err = fmt.Errorf("it is a mount point, which cannot be replaced in one step; manage the file that is mounted there: %w", err)
		}
	}
	if err != nil {
		_ = unix.Unlinkat(e.dir.fd, staged.name, 0)
		return err
	}
	return e.dir.sync()
}

// staged is where e's next version is prepared. The name is always the same,
// so that the next try clears what a killed one left.
func (e entry) staged() entry {
	sum := sha256.Sum256([]byte(e.name))
	return entry{e.dir, fmt.Sprintf(".hpt-%x.tmp", sum[:8])}
}

var errBeingWritten = errors.New("another process is writing it")

func createStaged(staged entry) (*os.File, error) {
	const flags = unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL | unix.O_CLOEXEC
	fd, err := unix.Openat(staged.dir.fd, staged.name, flags, 0o600)
	if errors.Is(err, unix.EEXIST) {
		if err := removeAbandoned(staged); err != nil {
			return nil, err
		}
		fd, err = unix.Openat(staged.dir.fd, staged.name, flags, 0o600)
	}
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), staged.path()), nil
}

// lockStaged returns a descriptor that holds the lock on file. The lock tells
// a copy that is being written from one that was abandoned.
func lockStaged(staged entry, file *os.File) (int, error) {
	fd, err := staged.open(Info{})
	if err != nil {
		return -1, err
	}
	var ours, named unix.Stat_t
	if isLocked(fd) || unix.Fstat(int(file.Fd()), &ours) != nil || unix.Fstat(fd, &named) != nil || ours.Ino != named.Ino || ours.Nlink == 0 {
		_ = unix.Close(fd)
		return -1, errBeingWritten
	}
	return fd, nil
}

func removeAbandoned(staged entry) error {
	info, err := staged.lstat()
	if err != nil {
		return err
	}
	if info.Type == fs.ModeDir {
		return unix.Unlinkat(staged.dir.fd, staged.name, unix.AT_REMOVEDIR)
	}
	if fd, err := staged.open(info); err == nil {
		defer unix.Close(fd)
		if isLocked(fd) {
			return errBeingWritten
		}
	}
	return unix.Unlinkat(staged.dir.fd, staged.name, 0)
}

// isLocked takes the lock on fd, unless someone else has it.
func isLocked(fd int) bool {
	return errors.Is(unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// prepare gives file all that the new version of e must have, and syncs it.
func prepare(file *os.File, e entry, content io.Reader, options WriteOptions) error {
	if _, err := io.Copy(file, content); err != nil {
		// Users know the file by its real name, not by that of the copy.
		if own := (*fs.PathError)(nil); errors.As(err, &own) && own.Path == file.Name() {
			return own.Err
		}
		return err
	}
	fd := int(file.Fd())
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
	if from >= 0 {
		if err := inheritAttributes(fd, from); err != nil {
			return fmt.Errorf("cannot keep its extended attributes: %w", err)
		}
	}
	if err := unix.Fchmod(fd, want.Perms); err != nil {
		return err
	}
	return unix.Fsync(fd)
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
	case e.dir.public() && !trusted(old.UID) && old.UID != e.dir.info.UID && meta.UID == nil:
		return -1, old, fmt.Errorf("anyone can put a file there, and this one would keep uid %d as its owner; remove it, or name its owner", old.UID)
	}
	fd, err := e.open(old)
	if errors.Is(err, ErrUntrustedLink) {
		return -1, old, nil // a planted hard link has nothing of ours to pass on
	}
	return fd, old, err
}

// Remove removes a file, a link or an empty folder. Nothing there is success.
func (f *FS) Remove(path string) error {
	e, err := f.locate(path)
	var info Info
	if err == nil {
		info, err = e.lstat()
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return pathError("remove", path, err)
	}
	defer f.Forget()
	flags := 0
	if info.Type == fs.ModeDir {
		flags = unix.AT_REMOVEDIR
	}
	if err := unix.Unlinkat(e.dir.fd, e.name, flags); err != nil {
		return pathError("remove", path, err)
	}
	return pathError("remove", path, e.dir.sync())
}
