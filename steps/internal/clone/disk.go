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
	"github.com/hpt-agent/hpt-agent/internal/statcache"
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
	version statcache.Version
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
	cache       *statcache.Cache
	sheet       *statcache.Sheet
}

func (c *checkout) newDisk() *disk {
	return &disk{
		root: c.dir, folders: map[string]diskEntry{".": {mode: filemode.Dir}}, buffer: make([]byte, 32<<10),
		crlf: readCRLFRules(c.dir), ignoresMode: c.ignoresMode, cache: c.job.known, sheet: c.sheet(),
	}
}

func (d *disk) close() {
	if d.current != nil {
		_ = d.current.Close() // only read
		d.current = nil
	}
}

// stat reads what is at name.
func (d *disk) stat(name string) (diskEntry, error) { return d.look(name, false) }

// look is stat, but with mayRecall it reads only what may have changed, and remembers that.
func (d *disk) look(name string, mayRecall bool) (diskEntry, error) {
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
	found, err := d.identify(name, mayRecall)
	if err == nil && !found.hash.IsZero() && found.mode != filemode.Symlink {
		found.anyMode = d.ignoresMode(name)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		failure.Path = name
	}
	return found, err
}

// identify takes a name in the current folder, by its whole path.
func (d *disk) identify(name string, mayRecall bool) (diskEntry, error) {
	base := path.Base(name)
	info, err := d.current.Lstat(base)
	if errors.Is(err, fs.ErrNotExist) {
		return diskEntry{}, nil
	} else if err != nil {
		return diskEntry{}, err
	}
	version, crlf := statcache.VersionOfInfo(info), info.Mode().IsRegular() && d.crlf.apply(name)
	var settled statcache.Version
	if mayRecall {
		value, _ := d.sheet.Get(name, version)
		if found, ok := recallEntry(value, info, crlf); ok {
			found.version = version
			return found, nil
		}
		settled = d.settle(base, info)
	}
	found, err := d.read(base, info)
	if err != nil {
		return diskEntry{}, err
	}
	if found.version = version; crlf {
		found.unconverted = hashWithLF(d.current, base)
	}
	if !settled.IsZero() && settled == version && d.versionOf(base) == version {
		d.sheet.Put(name, settled, found.remembered(crlf))
	}
	return found, nil
}

// modeOf takes a pipe or a device for a regular file.
func modeOf(info fs.FileInfo) filemode.FileMode {
	switch mode := info.Mode(); {
	case mode.IsDir():
		return filemode.Dir
	case mode.Type() == fs.ModeSymlink:
		return filemode.Symlink
	case mode.IsRegular() && mode&0o100 != 0:
		return filemode.Executable
	}
	return filemode.Regular
}

func (d *disk) read(name string, info fs.FileInfo) (diskEntry, error) {
	found := diskEntry{mode: modeOf(info)}
	if found.mode == filemode.Symlink {
		target, err := d.current.Readlink(name)
		found.hash = plumbing.ComputeHash(plumbing.BlobObject, []byte(target))
		return found, err
	}
	if !info.Mode().IsRegular() {
		return found, nil
	}
	file, err := d.current.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return diskEntry{}, err
	}
	defer file.Close()
	hasher := gitrepo.NewHasher(plumbing.BlobObject, info.Size())
	start := d.buffer[:min(info.Size(), int64(len(d.buffer)))]
	n, err := io.ReadFull(file, start)
	hasher.Write(start[:n])
	found.placeholder = input.PlaceholderOf(start[:n])
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) { // one that has shrunk gets another hash
		_, err = io.CopyBuffer(hasher, io.LimitReader(file, info.Size()-int64(n)), d.buffer)
	}
	found.hash = plumbing.Hash(hasher.Sum(nil))
	return found, err
}
