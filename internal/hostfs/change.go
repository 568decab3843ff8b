package hostfs

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"golang.org/x/sys/unix"
)

// ChangeOptions say how a path that a step manages is changed.
//
// Replace, Edit, ReplaceWithLink and Delete all take the same course: validate the new
// content, journal the old for a rollback, keep a copy of it, make the change, and record
// what the path now holds. Write, Symlink and Remove only make the change.
type ChangeOptions struct {
	WriteOptions
	// Secret says that the new content holds one.
	Secret bool
	// Warn is told where a file was set aside because it could not be backed up.
	Warn func(message string)
	// AsideIn is a folder above the path in which to set it aside, if its own will not stay.
	AsideIn string
	// NoRollback keeps the change out of the journal, as one that revokes a key must be.
	NoRollback bool
}

// Replace gives the file at name a whole new content.
func (f *FS) Replace(name string, content io.Reader, options ChangeOptions) error {
	c := f.beginChange(name, options)
	sum := newDigest(c.realPath, 0)
	write := options.WriteOptions
	write.Validate = func(staged string) error {
		c.after.digest = digestOf(sum)
		return c.prepare(staged, wholePath, nil)
	}
	write.change = c
	err := f.Write(name, io.TeeReader(content, sum), write)
	if f.group != nil {
		return err
	}
	return c.finish(err)
}

// Edit is Replace for a text of which only some lines are the caller's. A rollback
// takes back just the lines that differ.
func (f *FS) Edit(name string, text []byte, options ChangeOptions) error {
	c := f.beginChange(name, options)
	c.after.digest = textDigest(c.realPath, 0, text)
	if e, _, err := f.find(name); err == nil {
		c.after = c.before.edited(e, text)
		c.after.secret = c.after.secret || options.Secret
	}
	write := options.WriteOptions
	write.Validate = func(staged string) error { return c.prepare(staged, linesOnly, text) }
	return c.finish(f.Write(name, bytes.NewReader(text), write))
}

// edited returns the record that e is to have once it has been edited into text.
func (r pathRecord) edited(e entry, text []byte) pathRecord {
	if !r.describes(e) {
		r.author = byOthers
	}
	r.digest = textDigest(e.path(), 0, text)
	return r
}

// ReplaceWithLink puts a symbolic link at name.
func (f *FS) ReplaceWithLink(name, target string, options ChangeOptions) error {
	c := f.beginChange(name, options)
	c.after.digest = textDigest(c.realPath, fs.ModeSymlink, []byte(target))
	return c.finish(f.Symlink(name, target, func(staged string) error { return c.prepare(staged, wholePath, nil) }))
}

// Delete removes a file, a link or an empty folder.
func (f *FS) Delete(name string, options ChangeOptions) error {
	if err := f.CheckReplaceable(name); err != nil {
		return err
	}
	c := f.beginChange(name, options)
	c.after = pathRecord{}
	if c.before == (pathRecord{}) && f.noLinksIn != "" && f.pathRecord(f.noLinksIn).noOriginal {
		c.before.noOriginal = !f.hasBackup(name) // see MarkPurged
		f.setPathRecord(c.realPath, c.before)
	}
	if err := c.prepare("", wholePath, nil); err != nil {
		return err
	}
	err := f.Remove(name)
	if err == nil || errors.Is(err, ErrUnfinished) {
		f.recordRemoval(name, c.before)
	}
	return err
}

// recordRemoval keeps a record for as long as the path has backups.
func (f *FS) recordRemoval(name string, before pathRecord) {
	after := pathRecord{}
	if f.hasBackup(name) {
		after.noOriginal = before.noOriginal
	}
	f.setPathRecord(f.realPathOr(name), after)
}

func textDigest(realPath string, kind fs.FileMode, text []byte) string {
	sum := newDigest(realPath, kind)
	sum.Write(text)
	return digestOf(sum)
}

// A change is one change to a managed path, under way.
type change struct {
	ChangeOptions
	fs             *FS
	name, realPath string
	before, after  pathRecord
}

func (f *FS) beginChange(name string, options ChangeOptions) *change {
	c := &change{ChangeOptions: options, fs: f, name: name, realPath: f.realPathOr(name)}
	c.before, c.after = f.pathRecord(c.realPath), pathRecord{author: byAgent, secret: options.Secret}
	return c
}

// prepare does all that comes between staging the new content and putting it in place.
func (c *change) prepare(staged string, changed extent, text []byte) error {
	if c.Validate != nil && staged != "" {
		if err := c.Validate(staged); err != nil {
			return err
		}
	}
	if !c.NoRollback {
		if err := c.fs.addToJournal(c.name, changed, text, &c.after.digest); err != nil {
			return err
		}
	}
	if err := c.keepOld(changed); err != nil {
		return err
	}
	if c.fs.group == nil {
		c.blurRecord()
	}
	return nil
}

// blurRecord leaves a record that is true of the old content and the new, for a kill before finish.
func (c *change) blurRecord() {
	if c.before != (pathRecord{}) {
		c.fs.setPathRecord(c.realPath, pathRecord{secret: c.before.secret || c.after.secret, noOriginal: c.before.noOriginal})
	}
}

// keepOld backs up what is at the path. Failing that, it sets it aside, unless the
// agent wrote it and so can write it again.
func (c *change) keepOld(changed extent) error {
	noBackup := c.fs.backupBefore(c.name, changed)
	if noBackup == nil || c.fs.group != nil { // whose own copies may be what took the room
		return noBackup
	}
	e, err := c.fs.locateOwned(c.name)
	if err != nil {
		return err
	}
	defer unix.Close(e.dir.fd)
	if c.before.author == byAgent && c.before.describes(e) {
		return nil
	}
	aside, err := c.fs.setAside(e, cmp.Or(c.AsideIn, path.Dir(c.realPath)))
	if errors.Is(err, unix.EXDEV) {
		aside, err = c.fs.setAside(e, path.Dir(c.realPath))
	}
	if aside != "" {
		c.fs.journalAside(c.realPath, aside)
		if c.Warn != nil {
			c.Warn(fmt.Sprintf("%v; it is kept as %s, unless a rollback brings it back", noBackup, aside))
		}
	}
	if err != nil {
		return fmt.Errorf("%w, nor set it aside: %w; make room, or move it away yourself", noBackup, err)
	}
	return nil
}

// finish records the new content, if the write that returned err has put it in place.
func (c *change) finish(err error) error {
	if err == nil || errors.Is(err, ErrUnfinished) {
		isFirst := c.before.author == unknownAuthor && !c.fs.hasBackup(c.name) && !c.fs.hasBackup(c.realPath)
		c.after.noOriginal = c.before.noOriginal || isFirst
		c.fs.setPathRecord(c.realPath, c.after)
	}
	return err
}
