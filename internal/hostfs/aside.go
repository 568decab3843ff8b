package hostfs

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// asideFolder holds files of which no backup could be made, each at PATH/TIME. It is
// hidden and closed to other users, so nothing loads, serves or runs what is in it.
const asideFolder = ".hpt-kept"

// IsAside reports whether name is that of a folder of files that were set aside.
// Only a person may delete one.
func IsAside(name string) bool { return strings.HasPrefix(path.Base(name), asideFolder) }

// MoveAside takes a folder out of the way, with all that is in it, and returns where it is kept.
func (f *FS) MoveAside(name string) (string, error) {
	e, err := f.locateOwned(name)
	if err != nil {
		return "", pathError("move", name, err)
	}
	defer unix.Close(e.dir.fd)
	defer f.InvalidateCache()
	aside, err := f.setAside(e, e.dir.path)
	return aside, pathError("move", name, err)
}

// setAside gives the file or link e a name in the aside folder of within, which is
// e's folder or one above it. It returns that name. Where it can, it leaves e in
// place too, so that e can still be replaced in one step.
func (f *FS) setAside(e entry, within string) (string, error) {
	top, err := f.dirAt(within, new(int))
	if err != nil {
		return "", err
	}
	folder, err := entry{top, asideFolder}.enterPrivate()
	if errors.Is(err, errNotPrivate) {
		folder, err = entry{top, asideFolder + "-" + rand.Text()}.enterPrivate()
	}
	if err != nil {
		return "", err
	}
	made := []*dir{top, folder}
	defer func() {
		for i := len(made) - 1; i > 0; i-- {
			_ = unix.Close(made[i].fd)
			_ = unix.Unlinkat(made[i-1].fd, path.Base(made[i].path), unix.AT_REMOVEDIR) // only if a failure left it empty
		}
	}()
	for name := range strings.SplitSeq(strings.TrimPrefix(e.path()[len(top.path):], "/"), "/") {
		if folder, err = (entry{folder, name}).enterPrivate(); err != nil {
			return "", err
		}
		made = append(made, folder)
	}
	aside := entry{folder, time.Now().UTC().Format(backupName)}
	info, err := e.lstat()
	if err != nil {
		return "", err
	}
	// After a kill, a second name must not make the file look planted.
	if e.distrustsHardLink(info.UID) || unix.Linkat(e.dir.fd, e.name, folder.fd, aside.name, 0) != nil {
		if err := e.moveTo(aside); err != nil {
			return "", err
		}
	}
	for _, d := range made {
		err = errors.Join(err, d.sync())
	}
	return aside.path(), err
}

var errNotPrivate = errors.New("it is not a folder of the agent's own")

// enterPrivate makes the folder e if it is missing, and opens it.
func (e entry) enterPrivate() (*dir, error) {
	if err := unix.Mkdirat(e.dir.fd, e.name, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	folder, err := e.enter()
	if err != nil {
		return nil, errors.Join(errNotPrivate, err)
	}
	if folder.othersCanWrite() {
		_ = unix.Close(folder.fd)
		return nil, errNotPrivate
	}
	return folder, nil
}

// bringBack moves the file at aside to name, and removes the aside folders that this empties.
func (f *FS) bringBack(aside, name string) error {
	to, err := f.locateOwned(name)
	if err != nil {
		return err
	}
	defer unix.Close(to.dir.fd)
	from, err := f.locate(aside)
	if err != nil {
		return err
	}
	if from.dir.othersCanWrite() {
		return errNotPrivate
	}
	if err := from.moveTo(to); err != nil {
		return err
	}
	for emptied := aside; !IsAside(emptied) && f.Remove(path.Dir(emptied)) == nil; {
		emptied = path.Dir(emptied)
	}
	return to.dir.sync()
}
