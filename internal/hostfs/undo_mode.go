package hostfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// A revision may narrow a mode in order to put a secret behind it. So a rollback widens
// one again only for the content that had it.

const (
	// maxStampedByDigest keeps a new mode for a tree of large files from reading them all.
	maxStampedByDigest = 4 << 20
	// sharedPerms are the rights of all but the owner.
	sharedPerms = 0o077
)

// A NarrowError says that a path is put back in all but its wider mode.
type NarrowError struct {
	Kept, Was uint32
	Folder    bool
}

func (e *NarrowError) Error() string {
	if e.Folder {
		return fmt.Sprintf("its mode is not widened from %o to %o, unless the good revision sets that, since it holds files that it did not hold then", e.Kept, e.Was)
	}
	return fmt.Sprintf("its mode stays %o, since its content is not the one that had %o", e.Kept, e.Was)
}

// stamp tells whether a regular file's content has changed.
func (e entry) stamp() string {
	var st unix.Stat_t
	if unix.Fstatat(e.dir.fd, e.name, &st, unix.AT_SYMLINK_NOFOLLOW) == nil && st.Size > maxStampedByDigest {
		return fmt.Sprint(st.Ino, st.Size, st.Mtim)
	}
	return e.digest()
}

// metaFor returns the old mode and owner, for a path that now has have. If the mode is wider
// and isSame denies that the content is the old one, it comes with a *NarrowError.
func (r *record) metaFor(have Info, isSame func() bool) (Meta, error) {
	meta, wider := r.meta(), r.Info.Perms&^have.Perms&sharedPerms
	if wider == 0 || isSame() {
		return meta, nil
	}
	meta.Perms = new(r.Info.Perms &^ wider)
	return meta, &NarrowError{Kept: *meta.Perms, Was: r.Info.Perms, Folder: r.Info.Type == fs.ModeDir}
}

// isAsStamped reports whether content is what the file held when it had its old mode.
func (r *record) isAsStamped(content []byte) bool {
	return r.Stamp == "" || r.Stamp == textDigest(string(r.Path), 0, content)
}

// isUnchanged reports whether what is at r's path holds nothing that its old mode did not show.
func (u restorer) isUnchanged(r *record) bool {
	if r.Info.Type == fs.ModeDir {
		return !u.hasNewFiles(r)
	}
	e, err := u.fs.locate(string(r.Path))
	return r.Stamp == "" || err == nil && e.stamp() == r.Stamp
}

// hasNewFiles looks for a file that has been written since r was, and which only the folder
// keeps from others. What the journal holds is judged by its own record.
func (u restorer) hasNewFiles(r *record) bool {
	journaled, err := os.Stat(filepath.Join(u.journal.Dir, r.name))
	if err != nil {
		return true
	}
	errFound := errors.New("found")
	return errors.Is(filepath.WalkDir(string(r.Path), func(name string, _ fs.DirEntry, _ error) error {
		var st unix.Stat_t
		if unix.Lstat(name, &st) != nil || name == string(r.Path) {
			return nil //nolint:nilerr // it is gone, and shows nothing
		}
		switch isFolder := st.Mode&unix.S_IFMT == unix.S_IFDIR; {
		case isFolder && st.Mode&sharedPerms == 0:
			return fs.SkipDir
		case st.Mode&unix.S_IFMT != unix.S_IFREG || st.Mode&sharedPerms == 0:
		case u.journal.byPath[name] != nil && !u.left[name]:
		case !time.Unix(st.Ctim.Unix()).Before(journaled.ModTime()):
			return errFound
		}
		return nil
	}), errFound)
}
