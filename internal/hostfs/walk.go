package hostfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	maxLinks    = 40
	maxOpenDirs = 256
)

// ErrUntrustedLink is wrapped by the error for a path that leads through a
// link which another user could have planted.
var ErrUntrustedLink = errors.New("another user could have planted this link, so it is not followed; use the real path")

// A dir is an open folder.
type dir struct {
	fd int
	// path has no links in it.
	path string
	info Info
}

// othersCanWrite reports whether another user can put things in d.
func (d *dir) othersCanWrite() bool {
	return !trusted(d.info.UID) || d.info.Perms&0o022 != 0
}

// othersCannotRename reports whether no other user can move our entries in d.
func (d *dir) othersCannotRename() bool {
	return !d.othersCanWrite() || trusted(d.info.UID) && d.info.Perms&unix.S_ISVTX != 0
}

// worldWritable reports whether every user can put things in d, as in /tmp.
func (d *dir) worldWritable() bool { return d.info.Perms&unix.S_IWOTH != 0 }

func trusted(uid int) bool { return uid == 0 || uid == os.Geteuid() }

// An entry is a name in an open folder. It may not exist.
type entry struct {
	dir  *dir
	name string
}

func (e entry) path() string { return path.Join(e.dir.path, e.name) }

func (e entry) lstat() (Info, error) {
	var st unix.Stat_t
	if err := unix.Fstatat(e.dir.fd, e.name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return Info{}, err
	}
	return infoOf(&st), nil
}

// locate opens the parent of name. The entry is good until the next locate.
func (f *FS) locate(name string) (entry, error) {
	if !path.IsAbs(name) {
		return entry{}, errors.New("the path is not absolute")
	}
	if len(f.opened) > maxOpenDirs {
		f.InvalidateCache()
	}
	return f.entryAt(path.Clean(name), new(int))
}

// find is locate, and also describes what is at name, even if that is a link.
func (f *FS) find(name string) (entry, Info, error) {
	e, err := f.locate(name)
	if err != nil {
		return entry{}, Info{}, err
	}
	info, err := e.lstat()
	return e, info, err
}

// locateOwned is locate with a descriptor of the entry's own, which the caller closes. Use
// it if f is called while the entry is needed, since that may close the cached folders.
func (f *FS) locateOwned(name string) (entry, error) {
	e, err := f.locate(name)
	if err != nil {
		return entry{}, err
	}
	parent, err := e.dir.duplicate()
	return entry{parent, e.name}, err
}

// duplicate returns d with a descriptor that is the caller's to close.
func (d *dir) duplicate() (_ *dir, err error) {
	own := *d
	own.fd, err = unix.FcntlInt(uintptr(d.fd), unix.F_DUPFD_CLOEXEC, 0)
	return &own, err
}

// follow is locate, and then goes on through trusted links at name itself.
func (f *FS) follow(name string) (entry, Info, error) {
	e, err := f.locate(name)
	if err != nil {
		return entry{}, Info{}, err
	}
	return f.followLinks(e, new(int))
}

func (f *FS) entryAt(name string, links *int) (entry, error) {
	parent, base := path.Split(name)
	if base == "" {
		base = "."
	}
	d, err := f.dirAt(path.Clean(parent), links)
	return entry{d, base}, err
}

func (f *FS) dirAt(name string, links *int) (*dir, error) {
	if d, ok := f.dirs[name]; ok {
		return d, nil
	}
	if name == "/" {
		return f.openDir(unix.AT_FDCWD, "/", "/", "/")
	}
	e, err := f.entryAt(name, links)
	if err == nil {
		e, _, err = f.followLinks(e, links)
	}
	if err != nil {
		return nil, err
	}
	return f.openDir(e.dir.fd, e.name, e.path(), name)
}

func (f *FS) openDir(parent int, name, realPath, key string) (*dir, error) {
	fd, err := unix.Openat(parent, name, walkFlags|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	d := &dir{fd: fd, path: realPath}
	f.opened = append(f.opened, d)
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return nil, err
	}
	d.info = infoOf(&st)
	if f.dirs == nil {
		f.dirs = map[string]*dir{}
	}
	f.dirs[key] = d
	return d, nil
}

// followLinks follows e for as long as it is a link that only we or root could
// have made.
func (f *FS) followLinks(e entry, links *int) (entry, Info, error) {
	for {
		info, err := e.lstat()
		if err != nil || info.Type != fs.ModeSymlink {
			return e, info, err
		}
		if !e.trustedLink(info) || f.noLinksIn != "" && Within(e.dir.path, f.noLinksIn) {
			return e, info, fmt.Errorf("%s: %w", e.path(), ErrUntrustedLink)
		}
		if *links++; *links > maxLinks {
			return e, info, unix.ELOOP
		}
		target, err := e.readlink()
		if err != nil {
			return e, info, err
		}
		if e, err = f.linkTarget(e.dir, target, links); err != nil {
			return e, info, err
		}
	}
}

// linkTarget walks target part by part, since ".." after a link is the parent
// of where that link leads.
func (f *FS) linkTarget(from *dir, target string, links *int) (entry, error) {
	at := from.path
	if path.IsAbs(target) {
		at = "/"
	}
	for part := range strings.SplitSeq(target, "/") {
		if part == ".." {
			d, err := f.dirAt(at, links)
			if err != nil {
				return entry{}, err
			}
			at = d.path
		}
		at = path.Join(at, part)
	}
	return f.entryAt(at, links)
}

// open opens a file or folder for reading, never a link, and never anything
// whose opening has an effect.
func (e entry) open(info Info) (int, error) {
	if info.Type != 0 && info.Type != fs.ModeDir {
		return -1, errors.New("it is " + info.What())
	}
	fd, err := unix.Openat(e.dir.fd, e.name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	var st unix.Stat_t
	switch err = unix.Fstat(fd, &st); {
	case err != nil:
	case infoOf(&st).Type != info.Type:
		err = errors.New("it was replaced while being opened")
	case info.Type == 0 && st.Nlink > 1 && e.distrustsHardLink(int(st.Uid)):
		err = fmt.Errorf("it is a hard link: %w", ErrUntrustedLink)
	default:
		return fd, nil
	}
	_ = unix.Close(fd)
	return -1, err
}

// distrustsHardLink reports whether another user could have planted e as a second
// name for a file of this owner's, in order to have root read or change that.
func (e entry) distrustsHardLink(owner int) bool {
	return e.dir.othersCanWrite() && (trusted(e.dir.info.UID) || owner != e.dir.info.UID) && os.Geteuid() == 0
}

// sync makes the folder's entries durable.
func (d *dir) sync() error {
	fd, err := unix.Openat(d.fd, ".", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if err := unix.Fsync(fd); err != nil && !errors.Is(err, unix.EINVAL) { // some file systems cannot
		return err
	}
	return nil
}
