package file

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Note returns a keyed digest by which the line can be found again, and its anchors.
func (l *Line) Note(host *step.Host) string {
	if l.Text == nil {
		return ""
	}
	return host.Key.Digest(l.Text.Value) + l.placement()
}

func pruneLine(orphan step.Orphan) step.Step {
	dest, ok := fileOf(orphan.Thing)
	if !orphan.Created || !ok {
		return nil
	}
	// It is no longer known whether the line is a secret.
	removal := &Line{Dest: dest, Text: &step.Text{Secret: true}, Absent: true}
	digest, placement, placed := strings.Cut(orphan.Note, "\n")
	if placed {
		if _, err := fmt.Sscanf(placement, "%q %q", &removal.Before, &removal.After); err != nil {
			return nil
		}
	}
	return orphanedLine{removal, digest}
}

// An orphanedLine is a line that the agent added and no step declares any more.
type orphanedLine struct {
	// removal has no text: Check finds that in the file, by its digest.
	removal *Line
	digest  string
}

var _ step.Declared = orphanedLine{}

// Footprint edits the file.
func (o orphanedLine) Footprint() step.Footprint {
	return step.Footprint{Edits: step.Paths(o.removal.Dest)}
}

// Check spares a line that was edited since, that another step now keeps, or that
// cannot be told from a copy in another section.
func (o orphanedLine) Check(_ context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	change, err := o.check(host)
	if err != nil && !hostfs.IsAbsent(err) {
		host.Warn("the line stays: " + err.Error())
	}
	return change, nil
}

func (o orphanedLine) check(host *step.Host) (step.Change, error) {
	file, err := readTextFile(host, o.removal.Dest)
	if err != nil {
		return step.Change{}, err
	}
	editor, err := o.removal.editor(file)
	if editor.text = file.withDigest(host, o.digest); err != nil || editor.text == "" || o.removal.isKeptByAnother(host, editor, editor.text) {
		return step.Change{}, err
	}
	made, err := editor.remove()
	if err != nil {
		return step.Change{}, errors.New("it is unclear which copy to remove: " + file.describe(file.copies(editor.text)) + "; remove it by hand")
	}
	return o.removal.change(host, step.Turn{}, file, made, step.Remove, step.EditNotes{})
}

// isKeptByAnother reports whether a declared step wants the line that reads text in
// l's part of the file. One with other anchors may mean a copy elsewhere.
func (l *Line) isKeptByAnother(host *step.Host, editor lineEditor, text string) bool {
	declared := host.Declared()
	if !slices.Contains(declared, lineThing(l.Dest, "kept", text)) {
		return false
	}
	if slices.Contains(declared, l.thing("text", text)) {
		return true
	}
	r, err := editor.region()
	return err != nil || !slices.ContainsFunc(editor.file.copies(text), func(i int) bool { return !r.holds(i) })
}
