package hostfs

import (
	"errors"
	"io/fs"
	"strings"

	"golang.org/x/sys/unix"
)

// Readlink returns the target of the link at path, whoever made it.
func (f *FS) Readlink(path string) (string, error) {
	e, err := f.locate(path)
	if err != nil {
		return "", pathError("read", path, err)
	}
	target, err := e.readlink()
	return target, pathError("read", path, err)
}

// ReadTrustedLink is Readlink for a link that is to be copied. A copy is ours,
// and so would be followed where the original is not.
func (f *FS) ReadTrustedLink(path string) (string, error) {
	e, info, err := f.find(path)
	if err == nil && !e.trustedLink(info) {
		err = ErrUntrustedLink
	}
	if err != nil {
		return "", pathError("read", path, err)
	}
	return f.Readlink(path)
}

func (e entry) trustedLink(link Info) bool { return trusted(link.UID) && e.dir.othersCannotRename() }

func (e entry) readlink() (string, error) {
	target := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(e.dir.fd, e.name, target)
	if err != nil {
		return "", err
	}
	return string(target[:n]), nil
}

// Symlink puts a link at path as Write puts a file, in the place of
// anything but a folder. validate is as in WriteOptions.
func (f *FS) Symlink(path, target string, validate func(staged string) error) error {
	e, err := f.locateOwned(path)
	if err != nil {
		return pathError("link", path, err)
	}
	defer unix.Close(e.dir.fd)
	defer f.InvalidateCache() // a cached folder may have been reached through the old link
	f.clearStaleTemps(e.dir)
	return pathError("link", path, f.symlink(e, target, validate))
}

func (f *FS) symlink(e entry, target string, validate func(staged string) error) error {
	staged := e.staged()
	if err := removeAbandoned(staged); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := unix.Symlinkat(target, e.dir.fd, staged.name); err != nil {
		return err
	}
	if err := f.label(staged, e.path(), fs.ModeSymlink); err != nil {
		_ = unix.Unlinkat(e.dir.fd, staged.name, 0)
		return err
	}
	return f.commit(e, staged, WriteOptions{Validate: validate})
}

// RealPath returns the path, free of links, of what name leads to.
func (f *FS) RealPath(name string) (string, error) {
	e, _, err := f.follow(name)
	if err != nil {
		return "", pathError("read", name, err)
	}
	return e.path(), nil
}

// WithoutLinks calls work, during which no link in or below folder is followed, not
// even our own: a user who can rename there could put one of those in the way.
func (f *FS) WithoutLinks(folder string, work func() error) error {
	fence, err := f.RealPath(folder)
	if err != nil {
		return err
	}
	f.InvalidateCache()
	f.noLinksIn = fence
	defer func() { f.noLinksIn = "" }()
	return work()
}

// Within reports whether the clean path name is folder, or is below it.
func Within(name, folder string) bool {
	rest, found := strings.CutPrefix(name, folder)
	return found && (rest == "" || rest[0] == '/' || folder == "/")
}
