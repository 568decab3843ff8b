package hostfs

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Durability says whether a write must survive a power cut. Either way, a kill leaves
// the file wholly old or wholly new.
type Durability bool

// Unsynced is for a file that can be made again, and is written too often to wait for the disk.
const (
	Synced   Durability = true
	Unsynced Durability = false
)

// WriteFile replaces one of the agent's own files in one step. Unlike Write, it takes
// nothing over from the old file. The folder must exist, and one writer may go at a time.
func WriteFile(name string, data []byte, perms uint32, durability Durability) error {
	var f FS
	defer f.InvalidateCache()
	return f.writeOwn(name, data, perms, durability)
}

func (f *FS) writeOwn(name string, data []byte, perms uint32, durability Durability) error {
	name, err := filepath.Abs(name)
	if err != nil {
		return err
	}
	e, err := f.locate(name)
	if err == nil {
		err = f.replace(e, e.staged(), bytes.NewReader(data), WriteOptions{NewPerms: perms, own: true, unsynced: durability == Unsynced})
	}
	return pathError("write", name, err)
}

// MkdirOwn makes a private folder of the agent's own, and its missing parents. Unlike
// MkdirAll it stages nothing, so any number of processes may call it at once.
func (f *FS) MkdirOwn(name string) error { return f.mkdirInPlace(name, 0o700) }

func (f *FS) mkdirInPlace(name string, perms uint32) error {
	info, err := f.Stat(name)
	if err == nil && info.Type != fs.ModeDir {
		return pathError("create", name, errors.New(info.What()+" is in the way"))
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := f.mkdirInPlace(path.Dir(name), NewDirPerms); err != nil {
		return err
	}
	e, err := f.locate(name)
	if err != nil {
		return pathError("create", name, err)
	}
	if err = unix.Mkdirat(e.dir.fd, e.name, perms); err == nil {
		err = f.label(e, e.path(), fs.ModeDir)
	}
	if err == nil || errors.Is(err, fs.ErrExist) {
		err = e.dir.sync()
	}
	return pathError("create", name, err)
}

// WriteFileIn is a Synced WriteFile for a name in root. It stages the copy at the top of
// root, so that one listing finds all that kills have left: see IsStaged.
func WriteFileIn(root *os.Root, name string, data []byte, perms uint32) error {
	top, err := root.Open(".")
	if err != nil {
		return err
	}
	defer top.Close()
	parent, err := root.Open(path.Dir(name))
	if err != nil {
		return err
	}
	defer parent.Close()
	dest := entry{&dir{fd: int(parent.Fd()), path: parent.Name()}, path.Base(name)}
	staged := entry{&dir{fd: int(top.Fd()), path: top.Name()}, stagedName(name)}
	return pathError("write", dest.path(), new(FS).replace(dest, staged, bytes.NewReader(data), WriteOptions{NewPerms: perms, own: true}))
}
