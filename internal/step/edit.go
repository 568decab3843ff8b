package step

import (
	"context"
	"errors"
)

// An Edit gives a file a new text, of which only some lines are the step's.
type Edit struct {
	Old  TextFile
	Text []byte
	// Secret and NoRollback are as in WriteOptions.
	Secret, NoRollback bool
	// Validator is the step's validate command, if it has one. Without one, Validate may be set.
	Validator string
	Validate  func(ctx context.Context, staged string) error
	Notes     EditNotes
}

// EditNotes write to the memo. Any may be nil. They must not hold on to the file's text.
type EditNotes struct {
	// Before precedes the write. After follows it, or Untouched if it has failed and changed nothing.
	Before, After, Untouched func() error
}

// EditChange returns the change that makes an edit.
func (h *Host) EditChange(action Action, diff Diff, edit Edit) Change {
	change := Change{Action: action, Diffs: []Diff{diff}, Touches: Paths(edit.Old.Path)}
	change.Apply = func(ctx context.Context) error {
		options := WriteOptions{Secret: edit.Secret, NoRollback: edit.NoRollback, Validate: h.Validator(ctx, edit.Validator)}
		if options.Validate == nil && edit.Validate != nil {
			options.Validate = func(staged string) error { return edit.Validate(ctx, staged) }
		}
		return h.editWithNotes(edit.Old, edit.Text, options, edit.Notes)
	}
	// A new file's mode and a secret decide what later edits may do and show, and a validator
	// is to judge each edit by itself.
	if edit.Old.Info != nil && !edit.Secret && edit.Validator == "" && edit.Validate == nil {
		change.Joinable = &edit
	}
	return change
}

func (h *Host) editWithNotes(old TextFile, text []byte, options WriteOptions, notes ...EditNotes) error {
	if err := writeNotes(notes, func(n EditNotes) func() error { return n.Before }); err != nil {
		return err
	}
	switch err := h.EditFile(old, text, options); {
	case errors.Is(err, ErrUntouched):
		return errors.Join(err, writeNotes(notes, func(n EditNotes) func() error { return n.Untouched }))
	case err != nil:
		return err
	}
	return writeNotes(notes, func(n EditNotes) func() error { return n.After })
}

func writeNotes(notes []EditNotes, pick func(EditNotes) func() error) error {
	for _, each := range notes {
		if write := pick(each); write != nil {
			if err := write(); err != nil {
				return err
			}
		}
	}
	return nil
}

// A Draft joins edits of one file into one write. Until it is closed, ReadTextFile returns
// the file as the edits so far would leave it, so that each step's Check builds on the last.
type Draft struct {
	host       *Host
	old        TextFile
	text       []byte
	noRollback bool
	notes      []EditNotes
}

// BeginDraft takes a Change.Joinable.
func (h *Host) BeginDraft(first *Edit) *Draft {
	h.draft = &Draft{host: h, old: first.Old, noRollback: first.NoRollback}
	h.draft.Add(first)
	return h.draft
}

// Fits reports whether an edit, which may be nil, can be added.
func (d *Draft) Fits(edit *Edit) bool {
	return edit != nil && edit.Old.Path == d.old.Path && edit.NoRollback == d.noRollback
}

// Add takes an edit that fits, from a Check since the last one was added.
func (d *Draft) Add(edit *Edit) {
	d.text, d.notes = edit.Text, append(d.notes, edit.Notes)
	d.host.dropTables()
}

// Close lets steps see the real file again.
func (d *Draft) Close() {
	d.host.draft = nil
	d.host.dropTables()
}

// Write makes all the edits of a closed draft.
func (d *Draft) Write() error {
	return d.host.editWithNotes(d.old, d.text, WriteOptions{NoRollback: d.noRollback}, d.notes...)
}
