package file

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// LineKind returns the line kind.
func LineKind() *step.Kind {
	return &step.Kind{
		Name:       "line",
		Doc:        "Keeps one line in a file, and leaves every other byte as it is.",
		New:        func() step.Declared { return new(Line) },
		Rollback:   step.Rollback{Policy: step.Journaled},
		Unnamed:    true,
		Prune:      pruneLine,
		DefersSync: true,
	}
}

// Line keeps one line in, or out of, the file at Dest.
type Line struct {
	Name      string     `hpt:"name,public" doc:"Name of the step; when a named step's line changes, the new text replaces the old."`
	Dest      string     `hpt:"dest,required,path,public" alias:"path" doc:"Path of the file, which must exist unless create is set."`
	Text      *step.Text `hpt:"line" doc:"The line, without its line end; required unless absent is used with match."`
	Match     string     `hpt:"match,public" doc:"Regular expression for the line that this one replaces."`
	All       bool       `hpt:"all" doc:"Let several lines match: each section keeps one, or none with absent."`
	Before    string     `hpt:"before,public" doc:"Regular expression for a line that this one goes above; other sections are left alone."`
	After     string     `hpt:"after,public" doc:"Regular expression for a line, such as a section's header, that this one goes below; other sections are left alone."`
	Create    bool       `hpt:"create" doc:"Create the file, and its parents, if it is missing."`
	Validator string     `hpt:"validate,script" doc:"Command that must accept the edited file first; %s is the path of a staged copy."`
	Absent    bool       `hpt:"absent" doc:"Remove the line, and all that match in its section."`
}

var (
	_ step.Noter     = (*Line)(nil)
	_ step.Validator = (*Line)(nil)
)

// Footprint claims the line, and edits its file.
func (l *Line) Footprint() step.Footprint {
	return step.Footprint{Claims: l.claims(), Edits: step.Paths(l.Dest), Makes: l.makes()}
}

// claims returns the lines that match, and the line itself. The pattern comes
// first, so that the agent still owns the line when its text changes. A secret line
// is left out, because a digest without a key would confirm a guess.
func (l *Line) claims() []step.Thing {
	var things []step.Thing
	if l.Match != "" {
		things = append(things, l.thing("match", l.Match))
	}
	if l.Text != nil && !l.Text.Secret {
		things = append(things, l.thing("text", l.Text.Value))
	}
	return things
}

// makes returns the line, even a secret one, both with its anchors and without, so
// that no other step prunes or replaces it. Unlike a claim, this is never stored.
func (l *Line) makes() []step.Thing {
	if l.Text == nil || l.Absent {
		return nil
	}
	return []step.Thing{l.thing("text", l.Text.Value), lineThing(l.Dest, "kept", l.Text.Value)}
}

// thing includes the anchors, so that two steps can keep one setting in two sections.
func (l *Line) thing(by, text string) step.Thing { return lineThing(l.Dest, by, text+l.placement()) }

// placement spells the anchors, if there are any. Stored names and notes hold it,
// so it must not change.
func (l *Line) placement() string {
	if l.Before == "" && l.After == "" {
		return ""
	}
	return fmt.Sprintf("\n%q %q", l.Before, l.After)
}

func lineThing(dest, by, text string) step.Thing {
	sum := sha256.Sum256([]byte(text))
	return step.Thing{Type: step.LineThing, Name: fmt.Sprintf("%s#%s-%x", dest, by, sum[:8])}
}

// fileOf returns the path of a thing that is a path, or a part of one.
func fileOf(thing step.Thing) (string, bool) {
	if end := strings.LastIndexByte(thing.Name, '#'); isPart(thing) && end >= 0 {
		return thing.Name[:end], true
	}
	return thing.Name, thing.Type == step.PathThing
}

// Validate refuses a text that is not a single line, and invalid patterns.
func (l *Line) Validate() error {
	_, err := l.editor(textFile{})
	errs := []error{step.CheckValidator(l.Validator), err}
	switch {
	case l.Text == nil && l.Absent && l.Match != "":
	case l.Text == nil || l.Text.Value == "":
		errs = append(errs, step.Invalid("line", "it is missing or empty; give the text of the line"))
	case strings.ContainsAny(l.Text.Value, "\r\n\x00"):
		errs = append(errs, step.Invalid("line", "it holds a line break or a zero byte; use one step for each line, and chomp() to drop a last newline"))
	}
	return errors.Join(errs...)
}

// editor compiles the patterns, and reports each invalid one against its attribute.
func (l *Line) editor(file textFile) (lineEditor, error) {
	var refusals step.Refusals
	compile := func(attribute, pattern string) *regexp.Regexp {
		if pattern == "" {
			return nil
		}
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			refusals.Blame(attribute, fmt.Errorf("%w; the syntax is RE2, without lookaround or backreferences", err))
		}
		return compiled
	}
	editor := lineEditor{
		file: file, all: l.All, match: compile("match", l.Match),
		anchors: anchors{before: compile("before", l.Before), after: compile("after", l.After)},
	}
	if l.Text != nil {
		editor.text = l.Text.Value
	}
	return editor, refusals.Err()
}

// Check works out the one edit that the step stands for.
func (l *Line) Check(_ context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	check := func() (step.TextFile, step.Change, error) {
		file, err := readTextFile(host, l.Dest)
		switch {
		case l.Absent && (hostfs.IsAbsent(err) || errors.Is(err, step.ErrMissing)):
			return step.TextFile{}, step.Change{}, nil
		case err != nil:
			return step.TextFile{}, step.Change{}, err
		}
		change, err := l.checkIn(host, turn, file)
		return file.TextFile, change, err
	}
	if l.isConfidential(turn) { // whether it is exposed depends on the folders too
		_, change, err := check()
		return change, err
	}
	return host.CheckPart(l.Dest, l.question(turn), check)
}

// question is for Host.CheckPart.
func (l *Line) question(turn step.Turn) []string {
	plain := *l
	plain.Text = nil
	return []string{fmt.Sprintf("%#v %#v %#v", plain, l.Text, l.history(turn))}
}

func (l *Line) checkIn(host *step.Host, turn step.Turn, file textFile) (step.Change, error) {
	editor, err := l.editor(file)
	switch {
	case err != nil:
		return step.Change{}, err
	case l.Absent:
		made, err := editor.remove()
		if err != nil {
			return step.Change{}, l.refusal(err)
		}
		return l.change(host, turn, file, made, step.Remove, step.EditNotes{})
	case file.Info == nil && !l.Create:
		return step.Change{}, step.Missing("the file "+l.Dest, "correct dest, put the step that makes the file first, or set create = true")
	case l.isConfidential(turn):
		isThere := file.copies(l.Text.Value) != nil
		if err := RefuseExposed(host, file.TextFile, "line"); err != nil && (!isThere || l.Text.Secret) {
			return step.Change{}, err
		}
		if isThere {
			host.FS.Adopt(file.Path, hostfs.Declaration{Secret: true}) // so that no plan shows the line once its step is gone
		}
	}
	return l.keep(host, turn, editor)
}

// keep returns the change that puts the line in the file, in the place of the
// step's previous text if it has one.
func (l *Line) keep(host *step.Host, turn step.Turn, editor lineEditor) (step.Change, error) {
	file, history := editor.file, l.history(turn)
	if editor.previous = history.previous(host, file, editor.text); editor.previous != "" && l.isKeptByAnother(host, editor, editor.previous) {
		editor.previous = ""
	}
	made, err := editor.keep()
	if err != nil {
		return step.Change{}, l.refusal(err)
	}
	touched := made.touched()
	preexisting := history.Preexisting || history.Digests == nil && (touched != nil || made.isEmpty() && l.Match != "")
	record := l.recorder(host, turn, history, editor.previous, preexisting)
	if made.isEmpty() {
		return step.Change{Record: record}, nil
	}
	// Only a line that replaces nobody else's counts as created: pruning one that did
	// would leave the file without the setting that it had.
	action := step.Update
	ownOnly := !slices.ContainsFunc(touched, func(i int) bool { return file.lines[i].text != editor.previous })
	if touched == nil || ownOnly && !preexisting && (made.replaced != nil || made.insertAt != nil) {
		action = step.Create
	}
	// The order is such that, after a kill between the two, the history still finds the line.
	notes := step.EditNotes{Before: record}
	if file.copies(editor.text) != nil {
		notes = step.EditNotes{After: record}
	}
	return l.change(host, turn, file, made, action, notes)
}

func (l *Line) refusal(cause error) error {
	if errors.Is(cause, step.ErrMissing) {
		return cause
	}
	return fmt.Errorf("cannot edit %s: %w", l.Dest, cause)
}

// isConfidential reports whether the line must be kept from other users: it is a secret,
// the step is sensitive, or it holds a private key.
func (l *Line) isConfidential(turn step.Turn) bool {
	return l.Text != nil && (l.Text.Secret || turn.Sensitive || secret.IsPrivateKey([]byte(l.Text.Value)))
}

func (l *Line) change(host *step.Host, turn step.Turn, old textFile, made edit, action step.Action, notes step.EditNotes) (step.Change, error) {
	if made.isEmpty() {
		return step.Change{}, nil
	}
	if err := CheckReplaceable(host, old.Path); err != nil {
		return step.Change{}, err
	}
	edited, confidential := old.apply(made), l.isConfidential(turn)
	diff := step.Diff{Field: "line", From: made.where()}
	switch {
	case l.Absent:
		diff.To = "absent"
	case confidential:
		diff.To = secret.Placeholder
	default:
		diff.To = shorten(l.Text.Value)
	}
	if !confidential {
		diff.Patch = host.Patch(old.TextFile, edited)
	}
	return host.EditChange(action, diff, step.Edit{Old: old.TextFile, Text: edited, Secret: confidential && !l.Absent, Validator: l.Validator, Notes: notes}), nil
}

func shorten(text string) string {
	const most = 200
	if len(text) > most {
		return "a line of " + size(int64(len(text))) // a cut could split a known secret, and hide it from redaction
	}
	return text
}
