package hostfs

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// The entries that a Stage's holder can have. Only newTree is deleted unseen, by Close
// or by the clean-up after a kill: the others may hold the only copy of someone's data.
const (
	// newTree is the folder that is being built.
	newTree = "hpt-new"
	// swapTree is the new folder just before the swap, and the old one after it.
	swapTree = "hpt-swap"
	// parkedTree is the old folder in the middle of a swap that takes two steps.
	parkedTree = "hpt-parked"
	// withdrawnTree is where earlier releases put a folder that they were deleting.
	withdrawnTree = "hpt-old"
)

// A Stage is where a whole folder is built, to replace another in one step. It
// lies beside that folder, in a hidden holder that no other user can enter.
type Stage struct {
	// Root is the new folder, empty at first.
	Root *os.Root

	fs     *FS
	dest   entry
	holder *dir
	// labelled says that the new folder has its SELinux labels.
	labelled bool
	// handled holds, by name, the entries of the old folder that were carried or discarded.
	handled map[string]handledEntry
}

// Stage begins the next version of the folder at path, whose parent must exist.
// The caller closes it. If an earlier Stage was killed, Drain must come first.
func (f *FS) Stage(path string) (*Stage, error) {
	dest, err := f.locateOwned(path)
	if err != nil {
		return nil, pathError("write", path, err)
	}
	f.clearStaleTemps(dest.dir)
	s := &Stage{fs: f, dest: dest, handled: map[string]handledEntry{}}
	if err := s.open(); err != nil {
		_ = s.Close()
		return nil, pathError("write", path, err)
	}
	return s, nil
}

func (s *Stage) open() error {
	staged := s.dest.staged()
	// A holder that is not empty still has a folder for Drain.
	if err := removeAbandoned(staged); !errors.Is(err, unix.ENOTEMPTY) {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := unix.Mkdirat(staged.dir.fd, staged.name, 0o700); err != nil {
			return err
		}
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

// label must come before anything is carried over, which keeps the label that it has.
func (s *Stage) label() error {
	if s.labelled {
		return nil
	}
	s.labelled = true
	return s.fs.labelTree(entry{s.holder, newTree}, s.dest.path())
}

// Swap makes the new folder durable and puts it in place. The old one waits for Drain.
func (s *Stage) Swap() error { return s.swapBy(exchange) }

func (s *Stage) swapBy(exchange func(a, b entry) error) error {
	defer s.fs.InvalidateCache()
	built, fresh := entry{s.holder, newTree}, entry{s.holder, swapTree}
	err := s.label()
	if err == nil {
		err = s.holder.syncAll()
	}
	if err == nil {
		err = built.moveTo(fresh)
	}
	if err != nil {
		return pathError("replace", s.dest.path(), err)
	}
	if err = s.holder.sync(); err == nil {
		switch err = exchange(fresh, s.dest); {
		case errors.Is(err, fs.ErrNotExist):
			err = fresh.moveTo(s.dest)
		case errors.Is(err, unix.EINVAL), errors.Is(err, unix.ENOSYS):
			err = s.swapInTwoSteps()
		}
	}
	if err == nil {
		err = unfinished(s.dest.dir.sync())
	} else if !errors.Is(err, ErrUnfinished) {
		_ = fresh.moveTo(built) // if it stays, the next Drain clears it
	}
	return pathError("replace", s.dest.path(), explainBusy(err))
}

// swapInTwoSteps is for file systems that cannot exchange, such as NFS.
func (s *Stage) swapInTwoSteps() error {
	fresh, parked := entry{s.holder, swapTree}, entry{s.holder, parkedTree}
	switch err := s.dest.moveTo(parked); {
	case errors.Is(err, fs.ErrNotExist):
		return fresh.moveTo(s.dest)
	case err != nil:
		return err
	}
	err := fresh.moveTo(s.dest)
	if err == nil {
		return unfinished(parked.moveTo(fresh))
	}
	if parked.moveTo(s.dest) != nil {
		return unfinished(err)
	}
	return err
}

// Withdraw takes the old folder away in one step, and puts nothing in its
// place. It then waits for Drain.
func (s *Stage) Withdraw() error {
	defer s.fs.InvalidateCache()
	err := explainBusy(s.dest.moveTo(entry{s.holder, swapTree}))
	if err == nil {
		err = unfinished(s.dest.dir.sync())
	}
	return pathError("remove", s.dest.path(), err)
}

func (e entry) moveTo(to entry) error { return unix.Renameat(e.dir.fd, e.name, to.dir.fd, to.name) }

// Close deletes a new folder that was not swapped in.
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
	if err := errors.Join(entry{holder, newTree}.removeAll(), entry{holder, withdrawnTree}.removeAll()); err != nil {
		return err
	}
	return unix.Unlinkat(staged.dir.fd, staged.name, unix.AT_REMOVEDIR)
}

// HasStage reports whether a Stage for path was never closed. Opening,
// draining and closing another clears it.
func (f *FS) HasStage(path string) bool {
	e, err := f.locate(path)
	if err != nil {
		return false
	}
	info, err := e.staged().lstat()
	return err == nil && info.Type == fs.ModeDir && trusted(info.UID)
}
