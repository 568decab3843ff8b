package hostfs

import (
	"cmp"
	"io/fs"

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
	if info.Type == fs.ModeDir {
		defer f.InvalidateCache() // whose links we trust depends on a folder's mode and owner
	}
	if err := setMeta(fd, meta); err != nil {
		return pathError("change", path, cmp.Or(e.checkAttributes(), e.checkFileSystem(), err))
	}
	return nil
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
