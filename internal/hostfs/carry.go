package hostfs

import (
	"errors"
	"fmt"
	"io/fs"
	"path"

	"golang.org/x/sys/unix"
)

// A handledEntry is an entry of the old folder that Drain may delete, as it was when
// that was decided.
type handledEntry struct {
	inode          uint64
	size, modified int64
	// carried says that the new folder has a link to it, so that later writes are not lost.
	carried bool
}

func (s handledEntry) covers(e TreeEntry) bool {
	return s.inode == e.inode && (s.carried || e.Type == fs.ModeDir || s.size == e.Size && s.modified == e.ModTime.UnixNano())
}

// Discard lets Drain delete an entry of the old folder, unless it changes meanwhile.
func (s *Stage) Discard(e TreeEntry) {
	s.handled[e.Name] = handledEntry{inode: e.inode, size: e.Size, modified: e.ModTime.UnixNano()}
}

// Carry gives the new folder a hard link to an entry of the old one that is not a folder.
// It is then the same file in both, whatever its size, also for a program that has it open.
// Its parent must be a folder in the new one. Where there are no hard links, Drain moves it.
func (s *Stage) Carry(e TreeEntry) error {
	if err := s.label(); err != nil {
		return err
	}
	parent, err := s.Root.Open(path.Dir(e.Name))
	if err != nil {
		return err
	}
	defer parent.Close()
	link := entry{&dir{fd: int(parent.Fd())}, e.at.name}
	err = unix.Linkat(e.at.dir.fd, e.at.name, link.dir.fd, link.name, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOTSUP) || errors.Is(err, unix.EMLINK) {
		return nil
	}
	var linked TreeEntry
	if err == nil {
		linked, err = treeEntry(link, e.Name)
	}
	if err != nil {
		return fmt.Errorf("cannot carry over %s: %w", e.at.path(), err)
	}
	s.handled[e.Name] = handledEntry{inode: linked.inode, carried: true}
	return nil
}

// SetAccess changes a file or folder of the new tree, which must not be a link.
func (s *Stage) SetAccess(name string, access Access) error {
	file, err := s.Root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return pathError("keep the mode and owner of", path.Join(s.dest.path(), name), access.giveTo(file))
}

// A Disposition is what Drain does with an entry of a folder that was swapped out.
type Disposition int

const (
	// Delete is for what can be made again. For a folder, it says nothing of what is in it.
	Delete Disposition = iota
	// Move puts it in the new folder or, if its place there is taken, sets it aside.
	Move
	// SetAside keeps it beside the folder.
	SetAside
)

// A Classifier decides what becomes of the entries that were neither discarded nor carried: those
// that changed during the swap, and all of them after a kill.
type Classifier struct {
	// Index names the file, at the top of a folder, that Open goes by. It is deleted last.
	Index string
	// Open returns the function that classifies the entries of the swapped-out folder at a path.
	Open func(folder string) (func(TreeEntry) Disposition, error)
}

// Drain empties and removes the folder that Swap or Withdraw has taken away, now or
// before a kill. It may be killed and begun again at any point. It returns where it
// has set things aside.
func (s *Stage) Drain(classifier Classifier) (aside []string, err error) {
	defer s.fs.InvalidateCache()
	parked := entry{s.holder, parkedTree}
	if _, err := s.dest.lstat(); errors.Is(err, fs.ErrNotExist) {
		if err := parked.moveTo(s.dest); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, pathError("put back", s.dest.path(), err)
		}
	}
	d := &drain{Stage: s, index: classifier.Index, found: map[string]bool{}}
	for _, old := range []entry{{s.holder, swapTree}, parked} {
		if _, err := old.lstat(); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if d.classify, err = classifier.Open(old.path()); err == nil {
			err = d.folder(old, ".", &s.dest)
		}
		if err != nil {
			return d.aside, pathError("clear the old version of", s.dest.path(), err)
		}
		d.dropDeleted()
	}
	clear(s.handled)
	return d.aside, nil
}

// A drain is one call of Drain.
type drain struct {
	*Stage
	index    string
	classify func(TreeEntry) Disposition
	// found holds the names of the carried entries that the old folder still had.
	found map[string]bool
	aside []string
}

// folder empties and removes old. to is its place in the new tree, or nil if it has none.
func (d *drain) folder(old entry, name string, to *entry) error {
	if err := old.refuseMount(); err != nil {
		return err
	}
	var target *dir
	if to != nil {
		if target, _ = to.enter(); target != nil { // whatever else is there takes nothing in
			defer unix.Close(target.fd)
		}
	}
	// A program whose working directory this is can still add to it.
	const tries = 3
	err := error(unix.ENOTEMPTY)
	for try := 0; try < tries && errors.Is(err, unix.ENOTEMPTY); try++ {
		err = d.entries(old, name, target)
	}
	return err
}

func (d *drain) entries(old entry, name string, target *dir) error {
	folder, names, err := old.list()
	if err != nil {
		return err
	}
	defer unix.Close(folder.fd)
	if folder.info.Perms&unix.S_IWUSR == 0 {
		_ = unix.Fchmod(folder.fd, 0o700) // only root can empty it as it is
	}
	folder.path = path.Join(d.dest.path(), name) // what is set aside goes by the path that it had
	for _, base := range names {
		if name == "." && base == d.index {
			continue
		}
		if err := d.entry(entry{folder, base}, path.Join(name, base), target); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if name == "." {
		_ = unix.Unlinkat(folder.fd, d.index, 0) // if it stays, so does the folder
	}
	return unix.Unlinkat(old.dir.fd, old.name, unix.AT_REMOVEDIR)
}

func (d *drain) entry(old entry, name string, target *dir) error {
	e, err := treeEntry(old, name)
	if err != nil {
		return err
	}
	var to *entry
	var there TreeEntry
	free := false
	if target != nil {
		to = &entry{target, old.name}
		there, err = treeEntry(*to, name)
		free = errors.Is(err, fs.ErrNotExist)
	}
	handled, known := d.handled[name]
	d.found[name] = handled.carried
	disposition := Delete
	if (!known || !handled.covers(e)) && there.inode != e.inode {
		disposition = d.classify(e)
	}
	// A file that was replaced after it was carried takes the place of its older self.
	superseded := handled.carried && there.inode == handled.inode && e.Type != fs.ModeDir
	switch {
	case disposition == Move && free, disposition != Delete && superseded:
		if err := old.moveTo(*to); err != nil {
			return err
		}
		return target.sync()
	case e.Type == fs.ModeDir:
		return d.folder(old, name, to)
	case disposition != Delete && e.hasContent():
		aside, err := d.fs.setAside(old, d.dest.dir.path)
		if err != nil {
			return fmt.Errorf("cannot set %s aside: %w", old.path(), err)
		}
		d.aside = append(d.aside, aside)
	}
	return unix.Unlinkat(old.dir.fd, old.name, 0)
}

// dropDeleted removes the links to files that were deleted between Carry and Swap. A
// lock or a database's journal must not come back.
func (d *drain) dropDeleted() {
	for name, handled := range d.handled {
		if !handled.carried || d.found[name] {
			continue
		}
		if at, err := d.fs.locate(path.Join(d.dest.path(), name)); err == nil {
			if e, err := treeEntry(at, name); err == nil && e.inode == handled.inode {
				_ = unix.Unlinkat(at.dir.fd, at.name, 0) // one that stays is no loss
			}
		}
	}
}
