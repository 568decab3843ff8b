// Package hostfs reads and writes the host's files so that neither a planted link nor a
// kill can do harm: paths are walked by descriptor, and a write is all or nothing. It
// knows nothing of steps.
//
// There are three levels of writing:
//
//   - change.go changes a path that a step manages. It journals the old content for a
//     rollback (journal*.go, undo.go), backs it up (backup.go) or sets it aside (aside.go),
//     and records what the agent wrote (written.go). Steps reach it through step.Host.
//     group.go does the same for many files at once.
//   - write.go, link.go, mkdir.go, remove.go and stage.go only make the change. New content
//     is first staged: written under a hidden temporary name, which a rename then replaces.
//   - ownfile.go writes the agent's own files in the same way.
package hostfs

import (
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/statcache"
)

// FS is the host's file system. Paths are absolute and clean, and errors are
// *fs.PathError. The zero value is ready; it is not safe for concurrent use.
type FS struct {
	// BackupDir is where Backup keeps old content. Empty means that none is kept.
	BackupDir string
	// WrittenDir is where the agent records what it left at each path. Empty means nowhere.
	WrittenDir string
	// Journal, if set, records what was at each path before a change, for a rollback.
	Journal *Journal
	// TempIndex, if set, is the file that lists the folders in which copies are staged.
	TempIndex string
	// StatCache, if set, saves reading the files that have not changed. See unchanged.go.
	StatCache *statcache.Cache

	// dirs caches the folders walked so far, so that a file in one of them
	// costs no second walk. opened lists them for closing.
	dirs   map[string]*dir
	opened []*dir
	// compare is Equal's buffer.
	compare []byte
	// noLinksIn is the real path of the folder that WithoutLinks was given, if any.
	noLinksIn string
	// cleared holds the real paths of the folders that have no stale temporary files.
	cleared map[string]bool
	// deferSync is set within WithDeferredSync. unsynced holds the folders that still need a sync.
	deferSync bool
	unsynced  map[fileID]*dir
	// group is set while one is open.
	group *Group
	// recorded holds the names in WrittenDir, and adopted the records that EndRun is to store.
	recorded map[string]bool
	adopted  map[string]pathRecord
	backups  *backups // nil until the first is made
	policy   *policy  // nil until something new is made
}

// ErrUnfinished is wrapped by an error that came after the change was made.
// Any other error from Write, Symlink, Remove or a Stage left the path as it was.
var ErrUnfinished = errors.New("the change was made but not finished")

func unfinished(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnfinished, err)
}

// IsAbsent reports whether err says that nothing is at a path, if only because
// one of its parents is a file.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR)
}

// InvalidateCache closes the cached folders. Call it when anything else may have moved
// one, and when done.
func (f *FS) InvalidateCache() {
	for _, d := range f.opened {
		_ = unix.Close(d.fd) // opened only to walk from
	}
	f.opened = nil
	clear(f.dirs)
}

// Info describes what is at a path. The journal stores it by these field names.
type Info struct {
	// Type is 0 for a regular file, fs.ModeDir, fs.ModeSymlink or fs.ModeIrregular.
	Type fs.FileMode
	// Perms are the twelve Unix permission bits.
	Perms    uint32
	UID, GID int
	Size     int64
	// Modified is in seconds since 1970.
	Modified int64
}

// What names the type for a message: "a folder".
func (i Info) What() string {
	switch i.Type {
	case 0:
		return "a file"
	case fs.ModeDir:
		return "a folder"
	case fs.ModeSymlink:
		return "a symbolic link"
	}
	return "a device, socket or pipe"
}

func infoOf(st *unix.Stat_t) Info {
	info := Info{Type: fs.ModeIrregular, Perms: uint32(st.Mode & 0o7777), UID: int(st.Uid), GID: int(st.Gid), Size: st.Size, Modified: st.Mtim.Sec} //nolint:unconvert // Mode is narrower on darwin
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		info.Type = 0
	case unix.S_IFDIR:
		info.Type = fs.ModeDir
	case unix.S_IFLNK:
		info.Type = fs.ModeSymlink
	}
	return info
}

// pathError names the whole path, unless err already names the part at fault.
func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	if inner := (*fs.PathError)(nil); errors.As(err, &inner) {
		return err
	}
	return &fs.PathError{Op: "cannot " + op, Path: path, Err: err}
}
