package hostfs

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// The two entries that a Stage's holder can have.
const (
	newTree = "hpt-new"
	oldTree = "hpt-old"
)

// A Stage is where a whole folder is built, to replace another in one step. It
// lies beside that folder, in a hidden holder that no other user can enter.
type Stage struct {
	// Root is the new folder, empty at first.
	Root *os.Root

	fs     *FS
	dest   entry
	holder *dir
}

// Stage begins the next version of the folder at path, whose parent must exist.
// The caller closes it.
func (f *FS) Stage(path string) (*Stage, error) {
	dest, err := f.locateOwned(path)
	if err != nil {
		return nil, pathError("write", path, err)
	}
	f.clearStaleTemps(dest.dir)
	s := &Stage{fs: f, dest: dest}
	if err := s.open(); err != nil {
		_ = s.Close()
		return nil, pathError("write", path, err)
	}
	return s, nil
}

func (s *Stage) open() error {
	staged := s.dest.staged()
	if err := removeAbandoned(staged); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := unix.Mkdirat(staged.dir.fd, staged.name, 0o700); err != nil {
		return err
	}
	holder, err := staged.enter()
	if err != nil {
		return err
	}
	if !trusted(holder.info.UID) || holder.othersCanWrite() || isLocked(holder.fd) {
		_ = unix.Close(holder.fd)
		return errBeingWritten
	}
	s.holder = holder
	if err := unix.Mkdirat(holder.fd, newTree, 0o700); err != nil {
		return err
	}
	return s.openRoot()
}

// openRoot checks that it opened the right folder, since os.OpenRoot takes only a path.
func (s *Stage) openRoot() (err error) {
	if s.Root, err = os.OpenRoot(s.Path()); err != nil {
		return err
	}
	opened, err := s.Root.Open(".")
	if err != nil {
		return err
	}
	defer opened.Close()
	var got, want unix.Stat_t
	err = errors.Join(unix.Fstat(int(opened.Fd()), &got), unix.Fstatat(s.holder.fd, newTree, &want, unix.AT_SYMLINK_NOFOLLOW))
	if err == nil && (got.Dev != want.Dev || got.Ino != want.Ino) {
		return errors.New("its folder was moved while it was being written")
	}
	return err
}

// Path returns where the new folder is until Swap.
func (s *Stage) Path() string { return path.Join(s.holder.path, newTree) }

// Swap makes the new folder durable and puts it in place. Close then deletes
// the old one.
func (s *Stage) Swap() error {
	defer s.fs.InvalidateCache()
	err := s.fs.labelTree(entry{s.holder, newTree}, s.dest.path())
	if err == nil {
		err = s.holder.syncAll()
	}
	if err == nil {
		err = explainBusy(s.swap())
	}
	if err == nil {
		err = unfinished(s.dest.dir.sync())
	}
	return pathError("replace", s.dest.path(), err)
}

func (s *Stage) swap() error {
	fresh := entry{s.holder, newTree}
	switch err := exchange(fresh, s.dest); {
	case errors.Is(err, fs.ErrNotExist):
		return fresh.moveTo(s.dest)
	case errors.Is(err, unix.EINVAL), errors.Is(err, unix.ENOSYS):
		return s.swapInTwoSteps()
	default:
		return err
	}
}

// swapInTwoSteps is for file systems that cannot exchange, such as NFS.
func (s *Stage) swapInTwoSteps() error {
	old := entry{s.holder, oldTree}
	if err := s.dest.moveTo(old); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err := entry{s.holder, newTree}.moveTo(s.dest)
	if err != nil && old.moveTo(s.dest) != nil {
		return unfinished(err)
	}
	return err
}

// Withdraw takes the old folder away in one step, and puts nothing in its
// place. Close then deletes it.
func (s *Stage) Withdraw() error {
	defer s.fs.InvalidateCache()
	err := explainBusy(s.dest.moveTo(entry{s.holder, oldTree}))
	if err == nil {
		err = unfinished(s.dest.dir.sync())
	}
	return pathError("remove", s.dest.path(), err)
}

func (e entry) moveTo(to entry) error { return unix.Renameat(e.dir.fd, e.name, to.dir.fd, to.name) }

// Close deletes whichever folder is not in place.
func (s *Stage) Close() error {
	defer unix.Close(s.dest.dir.fd)
	if s.Root != nil {
		_ = s.Root.Close()
	}
	if s.holder == nil {
		return nil
	}
	defer unix.Close(s.holder.fd)
	return pathError("remove", s.holder.path, clearHolder(s.dest.staged(), s.holder))
}

func clearHolder(staged entry, holder *dir) error {
	if err := errors.Join(entry{holder, newTree}.removeAll(), entry{holder, oldTree}.removeAll()); err != nil {
		return err
	}
	return unix.Unlinkat(staged.dir.fd, staged.name, unix.AT_REMOVEDIR)
}

// HasStage reports whether a Stage for path was never closed. Opening and
// closing another clears it.
func (f *FS) HasStage(path string) bool {
	e, err := f.locate(path)
	if err != nil {
		return false
	}
	info, err := e.staged().lstat()
	return err == nil && info.Type == fs.ModeDir && trusted(info.UID)
}
