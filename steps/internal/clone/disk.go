package clone

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// A diskEntry is what lies at a path of the working copy, in git's terms.
type diskEntry struct {
	mode filemode.FileMode // Empty for nothing
	hash plumbing.Hash     // zero for a folder, a pipe or a device
	// unconverted is the hash that the file has without the CRLF that git gave it.
	unconverted plumbing.Hash
	// anyMode says that it does not matter whether this regular file is executable.
	anyMode bool
	// placeholder is empty for a file that holds its own content.
	placeholder input.Placeholder
	// blocker is a file or link that stands where a parent folder should.
	blocker string
}

func (f diskEntry) isFile() bool { return f.mode != filemode.Empty && f.mode != filemode.Dir }

func (f diskEntry) is(entry gitrepo.Entry) bool {
	if entry.Mode == filemode.Submodule {
		return f.mode == filemode.Dir
	}
	sameMode := f.mode == entry.Mode || f.anyMode && entry.Mode != filemode.Symlink
	return sameMode && (f.hash == entry.Hash || f.unconverted == entry.Hash)
}

// hasContentOtherThan is false for a link, which holds nothing to back up.
func (f diskEntry) hasContentOtherThan(entry gitrepo.Entry) bool {
	return !f.hash.IsZero() && f.mode != filemode.Symlink && f.hash != entry.Hash && (f.unconverted.IsZero() || f.unconverted != entry.Hash)
}

// A disk reads a working copy as git does: never through a link.
type disk struct {
	root    *os.Root
	folders map[string]diskEntry
	// Entries come folder by folder, so the last one is kept open.
	current     *os.Root
	currentName string
	buffer      []byte
	crlf        crlfRules
	ignoresMode func(name string) bool
}

func (c *checkout) newDisk() *disk {
	return &disk{
		root: c.dir, folders: map[string]diskEntry{".": {mode: filemode.Dir}}, buffer: make([]byte, 32<<10),
		crlf: readCRLFRules(c.dir), ignoresMode: c.ignoresMode,
	}
}

func (d *disk) close() {
	if d.current != nil {
		_ = d.current.Close() // only read
		d.current = nil
	}
}

func (d *disk) stat(name string) (diskEntry, error) {
	folder := path.Dir(name)
	parent, known := d.folders[folder]
	var err error
	if !known {
		if parent, err = d.stat(folder); err != nil {
			return diskEntry{}, err
		}
		d.folders[folder] = parent
	}
	if parent.isFile() {
		return diskEntry{blocker: folder}, nil
	}
	if parent.mode == filemode.Empty {
		return parent, nil
	}
	if d.current == nil || d.currentName != folder {
		d.close()
		if d.current, err = d.root.OpenRoot(folder); err != nil {
			return diskEntry{}, err
		}
		d.currentName = folder
	}
	found, err := d.read(path.Base(name))
	if err == nil && !found.hash.IsZero() && found.mode != filemode.Symlink {
		found.anyMode = d.ignoresMode(name)
		if d.crlf.apply(name) {
			found.unconverted = hashWithLF(d.current, path.Base(name))
		}
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		failure.Path = name
	}
	return found, err
}

func (d *disk) read(name string) (diskEntry, error) {
	info, err := d.current.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return diskEntry{}, nil
	case err != nil:
		return diskEntry{}, err
	case info.IsDir():
		return diskEntry{mode: filemode.Dir}, nil
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := d.current.Readlink(name)
		return diskEntry{mode: filemode.Symlink, hash: plumbing.ComputeHash(plumbing.BlobObject, []byte(target))}, err
	case !info.Mode().IsRegular():
		return diskEntry{mode: filemode.Regular}, nil
	}
	file, err := d.current.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return diskEntry{}, err
	}
	defer file.Close()
	hasher := gitrepo.NewHasher(plumbing.BlobObject, info.Size())
	found := diskEntry{mode: filemode.Regular}
	start := d.buffer[:min(info.Size(), int64(len(d.buffer)))]
	n, err := io.ReadFull(file, start)
	hasher.Write(start[:n])
	found.placeholder = input.PlaceholderOf(start[:n])
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) { // one that has shrunk gets another hash
		_, err = io.CopyBuffer(hasher, io.LimitReader(file, info.Size()-int64(n)), d.buffer)
	}
	found.hash = plumbing.Hash(hasher.Sum(nil))
	if info.Mode()&0o100 != 0 {
		found.mode = filemode.Executable
	}
	return found, err
}
