package hostfs

import (
	"cmp"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

const setID = unix.S_ISUID | unix.S_ISGID

// Meta is a wanted mode and owner. A nil field is left as it is.
type Meta struct {
	Perms    *uint32
	UID, GID *int
}

// Over returns have with the wanted fields changed. A file that changes hands
// loses its setuid and setgid bits unless they are asked for, as in chown.
func (m Meta) Over(have Info) Info {
	want := have
	if m.UID != nil {
		want.UID = *m.UID
	}
	if m.GID != nil {
		want.GID = *m.GID
	}
	if have.Type != fs.ModeDir && (want.UID != have.UID || want.GID != have.GID) {
		want.Perms &^= setID
	}
	if m.Perms != nil {
		want.Perms = *m.Perms
	}
	return want
}

// SetMeta changes the mode and owner of the file or folder that path leads to.
func (f *FS) SetMeta(path string, meta Meta) error {
	e, info, err := f.follow(path)
	if err != nil {
		return pathError("change", path, err)
	}
	fd, err := e.open(info)
	if err != nil {
		return pathError("change", path, err)
	}
	defer unix.Close(fd)
	if f.noLinksIn != "" && info.Type == 0 && mayBePlanted(fd) {
		return pathError("change", path, errPlantedHardLink)
	}
	if info.Type == fs.ModeDir {
		defer f.InvalidateCache() // whose links we trust depends on a folder's mode and owner
	}
	if err := setMeta(fd, meta); err != nil {
		return pathError("change", path, cmp.Or(e.checkAttributes(), e.checkFileSystem(), err))
	}
	return nil
}

var errPlantedHardLink = errors.New("it has other names, and on this host any user may link to any file; set fs.protected_hardlinks to 1")

// mayBePlanted reports whether a file could be another user's hard link to one that is not theirs.
func mayBePlanted(fd int) bool {
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil || st.Nlink < 2 {
		return false
	}
	setting, _ := os.ReadFile("/proc/sys/fs/protected_hardlinks")
	return string(setting) == "0\n"
}

func setMeta(fd int, meta Meta) error {
	have, err := fstat(fd)
	if err != nil {
		return err
	}
	want := meta.Over(have)
	if want.UID != have.UID || want.GID != have.GID {
		// Narrow first, so that neither owner ever has a right that is not theirs.
		if err := unix.Fchmod(fd, have.Perms&want.Perms); err != nil {
			return err
		}
		if err := unix.Fchown(fd, want.UID, want.GID); err != nil {
			_ = unix.Fchmod(fd, have.Perms)
			return err
		}
	}
	if err := unix.Fchmod(fd, want.Perms); err != nil {
		return err
	}
	return unix.Fsync(fd)
}

func fstat(fd int) (Info, error) {
	var st unix.Stat_t
	err := unix.Fstat(fd, &st)
	return infoOf(&st), err
}
