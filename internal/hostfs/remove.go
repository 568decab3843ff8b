package hostfs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

const namesAtOnce = 1024

// Remove removes a file, a link or an empty folder. Nothing there is success.
func (f *FS) Remove(path string) error {
	e, info, err := f.find(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return pathError("remove", path, err)
	}
	defer f.InvalidateCache()
	flags := 0
	if info.Type == fs.ModeDir {
		flags = unix.AT_REMOVEDIR
	}
	if err := unix.Unlinkat(e.dir.fd, e.name, flags); err != nil {
		return pathError("remove", path, cmp.Or(e.checkReplaceable(), err))
	}
	f.clearStaleTemps(e.dir)
	return pathError("remove", path, unfinished(e.dir.sync()))
}

// IsMount reports whether something is mounted at path, even a folder or file
// of the same file system.
func (f *FS) IsMount(path string) (bool, error) {
	e, err := f.locate(path)
	if err != nil {
		return false, pathError("read", path, err)
	}
	mounted, err := e.isMount()
	return mounted, pathError("read", path, err)
}

// removeAll removes e with all that is in it. It follows no link, and stops at
// a mount.
func (e entry) removeAll() error {
	info, err := e.lstat()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Type != fs.ModeDir:
		return unix.Unlinkat(e.dir.fd, e.name, 0)
	}
	switch mounted, err := e.isMount(); {
	case err != nil:
		return err
	case mounted:
		return fmt.Errorf("%s is a mount point; unmount it", e.path())
	}
	folder, err := e.enter()
	if err != nil {
		return err
	}
	defer unix.Close(folder.fd)
	if folder.info.Perms&unix.S_IWUSR == 0 {
		_ = unix.Fchmod(folder.fd, 0o700) // only root can empty it as it is
	}
	if err := folder.each(entry.removeAll); err != nil {
		return err
	}
	return unix.Unlinkat(e.dir.fd, e.name, unix.AT_REMOVEDIR)
}

// enter opens the folder e, never through a link. The caller closes it.
func (e entry) enter() (*dir, error) {
	fd, err := unix.Openat(e.dir.fd, e.name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	info, err := fstat(fd)
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return &dir{fd: fd, path: e.path(), info: info}, nil
}

// each calls visit with every entry of d, until it fails.
func (d *dir) each(visit func(entry) error) error {
	listed, err := entry{d, "."}.enter()
	if err != nil {
		return err
	}
	folder := os.NewFile(uintptr(listed.fd), d.path)
	defer folder.Close()
	for {
		names, err := folder.Readdirnames(namesAtOnce)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, name := range names {
			if err := visit(entry{d, name}); err != nil {
				return err
			}
		}
	}
}
