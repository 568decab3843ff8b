package hostfs

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A Journaled is a path in the journal.
type Journaled struct {
	// Path is as it was given, and RealPath has no links among its parents.
	Path, RealPath string
	// OnlyAdded says that undoing the change brings nothing back: it removes the
	// path, or some lines.
	OnlyAdded bool
	// Err says why Undo did not put it back, or not its mode, and Spared that it did not try.
	Err    error
	Spared bool
}

// Undo puts back all that the journal holds, last first, apart from the paths for
// which spare gives a reason. It leaves the journal as it is, and may be killed
// and begun again at any point. gaps say which changes it has no record of.
func (f *FS) Undo(journal *Journal, spare func(Journaled) error) (paths []Journaled, gaps []error) {
	if err := journal.load(); err != nil {
		return nil, []error{err}
	}
	paths = make([]Journaled, len(journal.records))
	back := restorer{fs: f, journal: journal, left: map[string]bool{}}
	var failed []int
	for i, r := range slices.Backward(journal.records) {
		onlyAdded := r.Info == nil || r.Extent == linesOnly && r.Lost == "" && len(r.Edit.Removed) == 0
		paths[i] = Journaled{Path: string(r.Named), RealPath: string(r.Path), OnlyAdded: onlyAdded}
		paths[i].Err = spare(paths[i])
		paths[i].Spared = paths[i].Err != nil
		if !paths[i].Spared && back.restore(r) != nil {
			failed = append(failed, i)
			back.left[paths[i].RealPath] = true
		}
	}
	// Records are in the order of each path's first change. A folder that was changed and
	// later removed is thus restored after its entries, which failed for lack of it. So
	// try the failures again, parents first.
	slices.SortFunc(failed, func(a, b int) int { return strings.Compare(paths[a].RealPath, paths[b].RealPath) })
	for _, i := range failed {
		paths[i].Err = back.restore(journal.records[i])
	}
	return paths, journal.gaps
}

// A restorer puts back the paths of one journal.
type restorer struct {
	fs      *FS
	journal *Journal
	// left holds those that the first try did not put back.
	left map[string]bool
}

func (u restorer) restore(r *record) error {
	name := string(r.Path)
	e, err := u.fs.locate(name)
	if err == nil && e.path() != name {
		// A parent is a link again, so the path that was made in the folder no longer exists.
		err = &fs.PathError{Op: "cannot find the folder", Path: path.Dir(name), Err: fs.ErrNotExist}
	}
	var have Info
	if err == nil {
		if have, err = e.lstat(); errors.Is(err, fs.ErrNotExist) && r.Info != nil {
			return u.recreate(r)
		}
	}
	switch {
	case r.Info == nil && IsAbsent(err):
		return nil
	case err != nil:
		return err
	case r.Aside != nil && r.Info != nil && have == *r.Info && !slices.Contains(r.Wrote, e.digest()):
		return nil // it is back already
	case r.Lost != "" && r.Aside == nil:
		return errors.New(r.Lost)
	case r.Extent == linesOnly:
		return u.restoreLines(r, have)
	case r.Info != nil && have.Type == r.Info.Type && (r.Extent == metaOnly || have.Type == fs.ModeDir):
		return u.restoreMeta(r, have)
	case r.Extent == metaOnly:
		return errors.New("it has since become " + have.What())
	}
	if err := u.mayOverwrite(r, have); err != nil {
		return err
	}
	if r.Info == nil || have.Type == fs.ModeDir || r.Info.Type == fs.ModeDir {
		if err := u.discard(name); err != nil || r.Info == nil {
			return err
		}
	}
	return u.recreate(r)
}

// mayOverwrite returns an error unless a rollback may destroy what is now at r's path. That
// is so if the agent wrote it, or else, where that cannot be told, once it is backed up.
func (u restorer) mayOverwrite(r *record, have Info) error {
	if !have.hasContent() {
		return nil
	}
	name := string(r.Path)
	now := u.fs.digestAt(name)
	if r.Info != nil {
		old, err := u.journal.content(r)
		if err != nil {
			return err
		}
		if r.Lost == "" && now == textDigest(name, r.Info.Type, append(old, r.Target...)) {
			return nil
		}
	}
	switch {
	case len(r.Wrote) == 0:
		return u.fs.Backup(name)
	case now == "" || !slices.Contains(r.Wrote, now):
		return errors.New("something else has written to it since")
	}
	_ = u.fs.Backup(name) // only so that people can see what failed
	return nil
}

func (u restorer) discard(name string) error {
	before := u.fs.pathRecord(name)
	err := u.fs.Remove(name)
	if err == nil {
		u.fs.recordRemoval(name, before)
	}
	if errors.Is(err, unix.ENOTEMPTY) {
		return errors.New("the folder is not empty")
	}
	return err
}

// recreate puts the old file, link or folder back. Nothing is at its path, or else a file or
// link that a rename can replace.
func (u restorer) recreate(r *record) (err error) {
	name := string(r.Path)
	defer func() {
		if err == nil {
			u.fs.setPathRecord(name, parsePathRecord(r.PathRecord))
		}
	}()
	switch {
	case r.Aside != nil:
		if err := u.fs.bringBack(string(r.Aside), name); err != nil {
			return fmt.Errorf("cannot bring it back from %s: %w", r.Aside, err)
		}
		return nil
	case r.Lost != "":
		return errors.New(r.Lost)
	case r.Extent != wholePath:
		return errors.New("something else has removed it")
	case r.Info.Type == fs.ModeDir:
		return u.restoreFolder(r)
	case r.Info.Type == fs.ModeSymlink:
		// With its old owner, or a link that a user planted would become a trusted one.
		return u.fs.Symlink(name, string(r.Target), func(string) error {
			e, err := u.fs.locate(name)
			if err != nil {
				return err
			}
			return unix.Fchownat(e.dir.fd, e.staged().name, r.Info.UID, r.Info.GID, unix.AT_SYMLINK_NOFOLLOW)
		})
	}
	content, err := u.journal.content(r)
	if err != nil {
		return err
	}
	return u.restoreFile(r, content)
}

func (u restorer) restoreFolder(r *record) error {
	if err := u.fs.MkdirAll(string(r.Path), r.meta()); err != nil {
		return err
	}
	return u.restoreMeta(r, Info{})
}

func (u restorer) restoreLines(r *record, have Info) error {
	before, err := u.journal.content(r)
	if err != nil {
		return err
	}
	name := string(r.Path)
	now, err := u.fs.readRegular(name)
	if err != nil {
		return err
	}
	content := r.Edit.revert(now, before)
	e, err := u.fs.locate(name)
	if err != nil {
		return err
	}
	after := u.fs.pathRecord(name).edited(e, content)
	if !bytes.Equal(content, now) {
		_ = u.fs.Backup(name) // only the agent's own lines go, so the rollback need not wait for room
	}
	switch {
	case r.Info != nil:
		err = u.restoreFile(r, content)
	case len(content) == 0:
		return u.discard(name)
	case !bytes.Equal(content, now):
		err = u.fs.Write(name, bytes.NewReader(content), WriteOptions{NewPerms: have.Perms})
	}
	if err == nil {
		u.fs.setPathRecord(name, after)
	}
	return err
}

func (u restorer) restoreFile(r *record, content []byte) error {
	name := string(r.Path)
	have, err := u.fs.Lstat(name)
	exists := err == nil && have.Type == 0
	if !exists {
		have.Perms = 0
	}
	meta, narrow := r.metaFor(have, func() bool { return r.isAsStamped(content) })
	if exists {
		if same, _ := u.fs.Equal(name, bytes.NewReader(content)); same && meta.Over(have) == have {
			return narrow
		}
	}
	return cmp.Or(u.fs.Write(name, bytes.NewReader(content), WriteOptions{Meta: meta, attributes: &r.Attributes}), narrow)
}

// restoreMeta also restores a folder's extended attributes, since it may have been made anew.
func (u restorer) restoreMeta(r *record, have Info) error {
	name := string(r.Path)
	meta, narrow := r.metaFor(have, func() bool { return have == Info{} || u.isUnchanged(r) })
	if r.Info.Type == fs.ModeDir && r.Extent == wholePath && len(r.Attributes) > 0 {
		fd, err := u.fs.openFD(name, fs.ModeDir)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		if err := setAttributes(fd, r.Attributes); err != nil {
			return err
		}
	} else if meta.Over(have) == have {
		return narrow
	}
	return cmp.Or(u.fs.SetMeta(name, meta), narrow)
}

func (r *record) meta() Meta { return Meta{Perms: &r.Info.Perms, UID: &r.Info.UID, GID: &r.Info.GID} }
