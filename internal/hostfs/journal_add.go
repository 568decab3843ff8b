package hostfs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// JournalPath journals what is at name, before it is replaced or removed. Like the other
// Journal methods, it does nothing without a Journal, and is durable when it returns.
func (f *FS) JournalPath(name string) error { return f.addToJournal(name, wholePath, nil, nil) }

// JournalMeta journals the mode and owner of what name leads to.
func (f *FS) JournalMeta(name string) error { return f.addToJournal(name, metaOnly, nil, nil) }

// JournalMissing journals those of the folder name and its parents that do not exist.
func (f *FS) JournalMissing(name string) error {
	if f.Journal == nil {
		return nil
	}
	if _, err := f.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if f.group != nil {
		return errNeedsOwnWrite // the folder would be there before its record
	}
	if err := f.JournalMissing(path.Dir(name)); err != nil {
		return err
	}
	return f.JournalPath(name)
}

// addToJournal takes the new text of a linesOnly edit as edited. wrote, if set, is the digest
// of the content that the path is to get.
func (f *FS) addToJournal(name string, changed extent, edited []byte, wrote *string) error {
	if f.Journal == nil {
		return nil
	}
	if err := f.journal(name, changed, edited, wrote); err != nil {
		return fmt.Errorf("cannot journal %s for a rollback: %w", name, err)
	}
	return nil
}

func (f *FS) journal(name string, changed extent, edited []byte, wrote *string) error {
	if err := f.Journal.load(); err != nil {
		return err
	}
	at, err := f.resolve(name, changed == metaOnly)
	if err != nil {
		return err
	}
	r := record{Path: []byte(at), Named: []byte(name)}
	old := f.Journal.byPath[at]
	switch {
	case old == nil && f.Journal.AmendOnly:
		return nil
	case old == nil:
		if err := f.describe(&r); err != nil {
			return err
		}
		if e, info, err := f.find(at); err == nil && info.Type == 0 && changed == metaOnly {
			r.Stamp = e.stamp()
		}
	case changed == metaOnly:
		return nil
	case old.Extent == wholePath, old.Lost != "":
		return f.journalAgain(old, changed, wrote)
	default:
		r = *old
	}
	if changed == wholePath && wrote != nil {
		r.Wrote = []string{*wrote}
		if r.Extent == linesOnly {
			r.Wrote = append(r.Wrote, f.digestAt(at)) // which is still there if the write fails
		}
	}
	r.Extent, r.Edit = changed, lineEdit{}
	before, err := f.contentBefore(&r, old)
	if err != nil {
		r.Lost = "its old content could not be kept: " + err.Error()
	} else if changed == linesOnly {
		r.Edit = editBetween(before, edited)
	}
	if err == nil && r.hasContent() && (old == nil || old.Extent == metaOnly && (restorer{fs: f}).isUnchanged(old)) {
		r.Stamp = textDigest(at, 0, before) // by which content that is not on disk yet can be judged
	}
	if old != nil && old.Extent == changed && r.Lost == "" && bytes.Equal(old.Edit.Result, r.Edit.Result) && old.size == int64(len(before)) {
		return nil // the same drift is repaired again, so the record is right as it is
	}
	return f.Journal.store(r, before)
}

// maxWrote bounds the record of a file whose content changes in every run.
const maxWrote = 8

// journalAgain adds a further change to the record of a path's first. An edit does not
// make content the agent's that was someone else's.
func (f *FS) journalAgain(old *record, changed extent, wrote *string) error {
	if wrote == nil || len(old.Wrote) == 0 || slices.Contains(old.Wrote, *wrote) ||
		changed == linesOnly && !slices.Contains(old.Wrote, f.digestAt(string(old.Path))) {
		return nil
	}
	r := *old
	r.Wrote = append(slices.Clone(r.Wrote[max(0, len(r.Wrote)+1-maxWrote):]), *wrote)
	return f.Journal.amend(old, r)
}

// journalAside lets a rollback bring back a file for which the journal had no room. If
// that cannot be stored, the file stays where it was set aside.
func (f *FS) journalAside(realPath, aside string) {
	if f.Journal == nil {
		return
	}
	if old := f.Journal.byPath[realPath]; old != nil && old.Lost != "" && old.Aside == nil && len(old.Wrote) == 1 {
		r := *old
		r.Aside = []byte(aside)
		_ = f.Journal.amend(old, r)
	}
}

func (f *FS) digestAt(name string) string {
	e, err := f.locate(name)
	if err != nil {
		return ""
	}
	return e.digest()
}

// contentBefore returns what the file would hold now without the changes that old records.
func (f *FS) contentBefore(r, old *record) ([]byte, error) {
	edited := old != nil && old.Extent == linesOnly
	if !r.hasContent() && !edited {
		return nil, nil
	}
	now, err := f.readRegular(string(r.Path))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if !edited {
		return now, nil
	}
	first, err := f.Journal.content(old)
	if err != nil {
		return nil, err
	}
	if now == nil {
		return first, nil
	}
	before := old.Edit.revert(now, first)
	if r.Info == nil && len(before) > 0 {
		// Others have written to a file that the edit made, so it has to stay.
		return before, f.describe(r)
	}
	return before, nil
}

// resolve returns name with no links among its parents, of which the last few
// need not exist.
func (f *FS) resolve(name string, follow bool) (string, error) {
	if follow {
		return f.RealPath(name)
	}
	e, err := f.locate(name)
	if errors.Is(err, fs.ErrNotExist) {
		parent, err := f.resolve(path.Dir(name), false)
		return path.Join(parent, path.Base(name)), err
	}
	if err != nil {
		return "", err
	}
	return e.path(), nil
}

// describe fills r in with what is at its path now, apart from a file's content.
func (f *FS) describe(r *record) error {
	e, info, err := f.find(string(r.Path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	r.Info, r.PathRecord = &info, f.pathRecord(e.path()).String()
	if info.Type == fs.ModeSymlink {
		target, err := e.readlink()
		r.Target = []byte(target)
		return err
	}
	fd, err := e.open(info)
	if err == nil {
		defer unix.Close(fd)
		r.Attributes, err = readAttributes(fd)
	}
	if err != nil {
		r.Lost = "it could not be read: " + err.Error()
	}
	return nil
}

// readRegular returns the content, never nil, of the file at name itself.
func (f *FS) readRegular(name string) ([]byte, error) {
	e, info, err := f.find(name)
	switch {
	case err != nil:
		return nil, err
	case info.Type != 0:
		return nil, errors.New("it is " + info.What())
	case info.Size > maxRecordSize:
		return nil, fmt.Errorf("it is larger than %d MiB", maxRecordSize>>20)
	}
	fd, err := e.open(info)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	data := bytes.NewBuffer(make([]byte, 0, info.Size+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(rawFile(fd), maxRecordSize))
	return data.Bytes(), err
}
