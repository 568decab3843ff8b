package hostfs

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/flock"
)

const (
	stagedPrefix = ".hpt-"
	stagedDigits = 16
	stagedSuffix = ".tmp"
)

// staged is where e's next version is prepared. The name is always the same,
// so that the next try clears what a killed one left.
func (e entry) staged() entry { return entry{e.dir, stagedName(e.name)} }

func stagedName(name string) string {
	sum := sha256.Sum256([]byte(name))
	return stagedPrefix + hex.EncodeToString(sum[:stagedDigits/2]) + stagedSuffix
}

// IsStaged reports whether name is that of a staged copy.
func IsStaged(name string) bool {
	digits, prefixed := strings.CutPrefix(name, stagedPrefix)
	digits, suffixed := strings.CutSuffix(digits, stagedSuffix)
	return prefixed && suffixed && len(digits) == stagedDigits && strings.Trim(digits, "0123456789abcdef") == ""
}

// clearStaleTemps removes the staged copies that killed writes left in d, the first time
// that f changes d. One that stays does no harm, so this never fails the change.
func (f *FS) clearStaleTemps(d *dir) {
	if f.cleared[d.path] {
		return
	}
	if f.cleared == nil {
		f.cleared = map[string]bool{}
	}
	f.cleared[d.path] = true
	f.addToTempIndex(d.path)
	d.removeAbandoned()
}

func (d *dir) removeAbandoned() {
	_ = d.each(func(e entry) error {
		if IsStaged(e.name) {
			_ = removeAbandoned(e)
		}
		return nil
	})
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
		return removeAbandonedFolder(staged, info)
	}
	if fd, err := staged.open(info); err == nil {
		defer flock.ReleaseFD(fd)
		if isLocked(fd) {
			return errBeingWritten
		}
	}
	return unix.Unlinkat(staged.dir.fd, staged.name, 0)
}

// removeAbandonedFolder empties only a folder that a Stage made. Another user could have
// renamed any folder to this name, in order to have root delete what they cannot.
func removeAbandonedFolder(staged entry, info Info) error {
	holder, err := staged.enter()
	if err != nil {
		return err
	}
	defer flock.ReleaseFD(holder.fd)
	if isLocked(holder.fd) {
		return errBeingWritten
	}
	if trusted(info.UID) && !holder.othersCanWrite() {
		return clearHolder(staged, holder)
	}
	return unix.Unlinkat(staged.dir.fd, staged.name, unix.AT_REMOVEDIR)
}

// isLocked takes the lock on fd, unless someone else has it.
func isLocked(fd int) bool {
	return errors.Is(unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK)
}
