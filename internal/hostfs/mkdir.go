package hostfs

import (
	"errors"
	"io/fs"
	"path"

	"golang.org/x/sys/unix"
)

// NewDirPerms is the mode of a folder that is made without one, where no default ACL applies.
const NewDirPerms = 0o755

// MkdirAll makes the folder name with meta, and its missing parents as ours
// with the mode of NewPerms. Each appears with its mode and owner
// already set. A folder that exists is left as it is.
func (f *FS) MkdirAll(name string, meta Meta) error {
	info, err := f.Stat(name)
	switch {
	case err == nil && info.Type == fs.ModeDir:
		return nil
	case err == nil:
		return pathError("create", name, errors.New(info.What()+" is in the way"))
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if err := f.CheckReplaceable(name); err != nil {
		return err
	}
	if err := f.MkdirAll(path.Dir(name), Meta{}); err != nil {
		return err
	}
	e, err := f.locate(name)
	if err == nil {
		f.clearStaleTemps(e.dir)
		err = f.mkdir(e, meta)
	}
	return pathError("create", name, err)
}

// WithParents makes the missing parents of name and calls create. If that
// fails, it takes them away again.
func (f *FS) WithParents(name string, create func() error) error {
	if err := f.CheckReplaceable(name); err != nil {
		return err
	}
	var missing []string
	for parent := path.Dir(name); parent != "/" && parent != "."; parent = path.Dir(parent) {
		if _, err := f.Lstat(parent); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = append(missing, parent)
	}
	err := f.MkdirAll(path.Dir(name), Meta{})
	if err == nil {
		err = create()
	}
	if err != nil {
		for _, parent := range missing {
			if e, err := f.locate(parent); err == nil {
				_ = unix.Unlinkat(e.dir.fd, e.name, unix.AT_REMOVEDIR) // one that is in use by now stays
			}
		}
		f.InvalidateCache()
	}
	return err
}

func (f *FS) mkdir(e entry, meta Meta) error {
	if _, err := e.lstat(); err == nil {
		return errors.New("a link that leads nowhere is in the way")
	}
	staged := e.staged()
	if err := removeAbandoned(staged); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := unix.Mkdirat(e.dir.fd, staged.name, 0o700); err != nil {
		return err
	}
	err := f.label(staged, e.path(), fs.ModeDir)
	if err == nil {
		err = prepareDir(staged, meta)
	}
	var sync func() error
	if err == nil {
		sync, err = f.rename(staged, e)
	}
	if err != nil {
		_ = unix.Unlinkat(e.dir.fd, staged.name, unix.AT_REMOVEDIR)
		return err
	}
	return unfinished(sync())
}

func prepareDir(staged entry, meta Meta) error {
	fd, err := staged.open(Info{Type: fs.ModeDir})
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if meta.Perms == nil {
		meta.Perms = new(staged.dir.allowedPerms() | staged.dir.info.Perms&unix.S_ISGID)
	}
	return setMeta(fd, meta)
}
