package step

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/internal/statcache"
)

// A TextFile is a file as ReadTextFile found it. A kind that keeps part of a file reads
// one in its Check, works out the new text, and returns Host.EditChange.
type TextFile struct {
	// Path is the one asked for or, if that is a link, where it leads.
	Path string
	Data []byte
	// Info is nil if there is no file.
	Info *hostfs.Info

	// settled is the version under which what follows from Data may be remembered.
	settled statcache.Version
}

// ReadTextFile reads a file that is to be edited. It need not exist. A link is followed
// if no other user could have planted it.
func (h *Host) ReadTextFile(dest string) (TextFile, error) {
	if h.draft != nil && h.draft.old.Path == dest {
		return TextFile{Path: dest, Data: h.draft.text, Info: h.draft.old.Info}, nil
	}
	have, err := h.FS.Lstat(dest)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return TextFile{Path: dest}, nil
	case err != nil:
		return TextFile{}, err
	case have.Type == fs.ModeSymlink:
		target, err := h.FS.RealPath(dest)
		if errors.Is(err, fs.ErrNotExist) {
			return TextFile{}, Missing("the target of the link "+dest, "make it in an earlier step, or set dest to the real path")
		} else if err != nil {
			return TextFile{}, err
		}
		return h.ReadTextFile(target)
	case have.Type != 0:
		return TextFile{}, fmt.Errorf("cannot edit %s: it is %s; give the real path of a text file", dest, have.What())
	}
	data, settled, err := h.FS.ReadSettled(dest, input.MaxSize)
	if err != nil {
		return TextFile{}, err
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return TextFile{}, fmt.Errorf("cannot edit %s: it holds a zero byte, so it is binary or UTF-16; manage it whole with a file step", dest)
	}
	return TextFile{Path: dest, Data: data, Info: &have, settled: settled}, nil
}

// EditFile is WriteFile for a text of which only some lines are the step's. It fails if
// the file is no longer as it was read, and a rollback takes back just the lines that differ.
func (h *Host) EditFile(old TextFile, text []byte, options WriteOptions) error {
	change := h.changeOptions(old.Path, options)
	validate := change.Validate
	change.Validate = func(staged string) error {
		if err := validate(staged); err != nil {
			return err
		}
		now, err := h.ReadTextFile(old.Path)
		if err == nil && !bytes.Equal(now.Data, old.Data) {
			err = errors.New("something else changed it while it was being edited; the next run tries again")
		}
		return err
	}
	return h.withParents(old.Path, func() error { return h.FS.Edit(old.Path, text, change) })
}

// LinkInTheWay returns the error for a link where a regular file is wanted. An earlier
// step can cure it, but only a command, since two steps cannot both claim dest.
func (h *Host) LinkInTheWay(dest string) error {
	target, err := h.FS.Readlink(dest)
	if err != nil {
		return err
	}
	return Missing("a regular file at "+dest, fmt.Sprintf("it is a symbolic link to %q. Set dest to the real path, "+
		`or remove the link in an earlier exec step that is guarded by "test -L"`, target))
}
