package file

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// BlockKind returns the block kind.
func BlockKind() *step.Kind {
	return &step.Kind{
		Name:       "block",
		Doc:        "Keeps some lines between two markers in a file, and leaves every other byte as it is.",
		New:        func() step.Declared { return new(Block) },
		Rollback:   step.Rollback{Policy: step.Journaled},
		Prune:      pruneBlock,
		DefersSync: true,
	}
}

// Block keeps marked lines in, or out of, the file at Dest.
type Block struct {
	Name      string     `hpt:"name,required,public" doc:"Name of the block, which its markers carry."`
	Dest      string     `hpt:"dest,required,path,public" alias:"path" doc:"Path of the file, which must exist unless create is set."`
	Content   *step.Text `hpt:"content" doc:"The lines between the markers; required unless absent is set."`
	Comment   string     `hpt:"comment,public" default:"#" doc:"What begins a comment in the file, such as ; or //. The markers close an XML or C comment themselves."`
	Before    string     `hpt:"before,public" doc:"Regular expression for a line that the block goes above."`
	After     string     `hpt:"after,public" doc:"Regular expression for a line, such as a section's header, that the block goes below."`
	Create    bool       `hpt:"create" doc:"Create the file, and its parents, if it is missing."`
	Validator string     `hpt:"validate,script" doc:"Command that must accept the edited file first; %s is the path of a staged copy."`
	Absent    bool       `hpt:"absent" doc:"Remove the block with its markers."`
}

var (
	_ step.Noter     = (*Block)(nil)
	_ step.Validator = (*Block)(nil)
)

// Footprint claims the block, and edits its file.
func (b *Block) Footprint() step.Footprint {
	return step.Footprint{Claims: []step.Thing{Part(BlockThing, b.Dest, b.Name)}, Edits: step.Paths(b.Dest)}
}

// Validate refuses whatever could make the markers unreadable.
func (b *Block) Validate() error {
	var refuse step.Refusals
	read, _ := parseMarker("# " + beginWord + b.Name)
	refuse.If(b.Name == "" || read.name != b.Name || strings.ContainsAny(b.Name, "\r\n\x00"), "name", "it must be one line, with no space or end of a comment at its ends")
	refuse.If(b.Comment == "<!--" && strings.Contains(b.Name, "--") || b.Comment == "/*" && strings.Contains(b.Name, "*/"), "name", "it would end the comment that holds it")
	refuse.If(len(strings.Fields(b.Comment)) != 1 || strings.ContainsAny(b.Comment, "\r\n\x00"), "comment", `give just what begins a comment, such as "#", ";" or "<!--"`)
	refuse.If(b.Content == nil && !b.Absent, "content", "it is missing; give the lines of the block")
	for _, line := range b.lines() {
		_, isMarker := parseMarker(line)
		refuse.If(isMarker, "content", "it holds the marker of a block; leave that line out")
		refuse.If(strings.ContainsRune(line, 0), "content", "it holds a zero byte")
	}
	_, err := b.editor(textFile{})
	return errors.Join(refuse.Err(), err, step.CheckValidator(b.Validator))
}

// editor returns one that knows the anchors, and so where a new line would go.
func (b *Block) editor(file textFile) (lineEditor, error) {
	return (&Line{Before: b.Before, After: b.After}).editor(file)
}

func (b *Block) lines() []string {
	if b.Content == nil {
		return nil
	}
	var lines []string
	for line := range strings.Lines(input.TrimBOM(b.Content.Value)) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}

// Check works out the one edit that the step stands for.
func (b *Block) Check(_ context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	check := func() (step.TextFile, step.Change, error) {
		file, err := readMarkedFile(host, b.Dest)
		switch {
		case b.Absent && (hostfs.IsAbsent(err) || errors.Is(err, step.ErrMissing)):
			return step.TextFile{}, step.Change{}, nil
		case err != nil:
			return step.TextFile{}, step.Change{}, err
		}
		change, err := b.checkIn(host, turn, file)
		return file.TextFile, change, err
	}
	if b.isConfidential(turn) { // whether it is exposed depends on the folders too
		_, change, err := check()
		return change, err
	}
	plain := *b
	plain.Content = nil
	return host.CheckPart(b.Dest, []string{fmt.Sprintf("%#v %#v", plain, b.Content)}, check)
}

func (b *Block) isConfidential(turn step.Turn) bool {
	return !b.Absent && (b.Content.Secret || turn.Sensitive || secret.IsPrivateKey([]byte(b.Content.Value)))
}

func (b *Block) checkIn(host *step.Host, turn step.Turn, file *markedFile) (step.Change, error) {
	if file.Info == nil && !b.Create && !b.Absent {
		return step.Change{}, step.Missing("the file "+b.Dest, "correct dest, put the step that makes the file first, or set create = true")
	}
	old, err := file.block(b.Name)
	if err != nil {
		return step.Change{}, err
	}
	if b.Absent {
		if old.isEmpty() {
			return step.Change{}, nil
		}
		// It is not known whether the lines are secret, so the file's own mode decides on a patch.
		return b.change(host, file, old, file.without(old).join(), step.Remove, false)
	}
	confidential := b.isConfidential(turn)
	at, err := b.place(file, old)
	if err != nil {
		return step.Change{}, err
	}
	converged := !old.isEmpty() && at == old.from && slices.Equal(file.content(old), b.lines()) &&
		unindent(file.lines[old.from].text) == b.marker(beginWord) && unindent(file.lines[old.to-1].text) == b.marker(endWord)
	if confidential && (!converged || b.Content.Secret) {
		if err := RefuseExposed(host, file.TextFile, "block"); err != nil {
			return step.Change{}, err
		}
	}
	if converged {
		if confidential {
			host.FS.Adopt(file.Path, hostfs.Declaration{Secret: true})
		}
		return step.Change{}, nil
	}
	action := step.Update
	if old.isEmpty() {
		action = step.Create
	}
	lines := slices.Concat([]string{b.marker(beginWord)}, b.lines(), []string{b.marker(endWord)})
	made := edit{text: strings.Join(lines, file.lineEndNear(at)), insertAt: &at}
	return b.change(host, file, old, file.without(old).apply(made), action, confidential)
}

// place returns the index at which the block belongs in the file without it. A block
// that is there stays, unless it is on the wrong side of an anchor.
func (b *Block) place(file *markedFile, old lineRange) (int, error) {
	if !old.isEmpty() && b.Before == "" && b.After == "" {
		return old.from, nil
	}
	rest := file.without(old)
	editor, err := b.editor(rest)
	if err != nil {
		return 0, err
	}
	r, err := editor.anchors.region(rest, func(string) bool { return false })
	// A block that begins a section would take over the lines below it.
	opens, leads := b.headers(rest)
	switch {
	case errors.Is(err, errNoAnchor) && !old.isEmpty():
		return old.from, nil
	case errors.Is(err, errNoAnchor):
		return 0, step.Missing("a line of "+file.Path+" that matches after", "correct the pattern, or add that line in an earlier step")
	case err != nil:
		return 0, fmt.Errorf("cannot edit %s: %w", b.Dest, err)
	case !old.isEmpty() && (r.from <= old.from || leads && b.After == "") && (old.from <= r.to || leads && b.Before == ""):
		return old.from, nil
	case opens && b.After != "":
		r.insertAt = r.to
	}
	if !leads {
		if _, err := editor.insert(r); err != nil {
			return 0, fmt.Errorf("cannot edit %s: %s", b.Dest, strings.Replace(err.Error(), "the line", "the block", 1))
		}
	}
	at := rest.outsideBlocks(r.insertAt, b.After == "")
	if taken := rest.find(at, rest.endOf(rest.sectionOf(at-1)), isSetting); opens && taken != nil {
		return 0, fmt.Errorf("cannot edit %s: the block begins a section, which would take in %s; set before to the header of a section", b.Dest, rest.describe(taken[:1]))
	}
	return at, nil
}

// headers reports whether the block begins a section, and whether it does so before its first setting.
func (b *Block) headers(file textFile) (opens, leads bool) {
	settings := slices.DeleteFunc(b.lines(), func(line string) bool { return !isSetting(line) })
	first := slices.IndexFunc(settings, file.isHeader)
	return first >= 0, first == 0
}

func (b *Block) change(host *step.Host, file *markedFile, old lineRange, edited []byte, action step.Action, confidential bool) (step.Change, error) {
	if err := CheckReplaceable(host, file.Path); err != nil {
		return step.Change{}, err
	}
	diff := step.Diff{Field: "content", To: "absent"}
	if !old.isEmpty() {
		diff.From = fmt.Sprintf("lines %d to %d", old.from+1, old.to)
	}
	if confidential {
		diff.To = secret.Placeholder
	} else if diff.Patch = host.Patch(file.TextFile, edited); action != step.Remove {
		diff.To = size(int64(len(b.Content.Value)))
	}
	return host.EditChange(action, diff, step.Edit{Old: file.TextFile, Text: edited, Secret: confidential, Validator: b.Validator}), nil
}

// An orphanedBlock is one that no step declares any more. It is stored as the step's note.
type orphanedBlock struct {
	Name string `json:"name"`
	// Digest is a keyed one of the lines that the step kept.
	Digest string `json:"digest"`
	dest   string
}

// Note returns what finds the block again, and tells whether it was edited.
func (b *Block) Note(host *step.Host) string {
	note, _ := json.Marshal(orphanedBlock{Name: b.Name, Digest: host.Key.Digest(b.lines()...)}) // it holds only text
	return string(note)
}

func pruneBlock(orphan step.Orphan) step.Step {
	var block orphanedBlock
	block.dest, _ = fileOf(orphan.Thing)
	if !orphan.Created || json.Unmarshal([]byte(orphan.Note), &block) != nil {
		return nil
	}
	return block
}

// Footprint edits the file.
func (o orphanedBlock) Footprint() step.Footprint { return step.Footprint{Edits: step.Paths(o.dest)} }

// Check spares a block that was edited since.
func (o orphanedBlock) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	change, err := (&Block{Name: o.Name, Dest: o.dest, Absent: true}).Check(ctx, host, turn)
	if err == nil && change.Action != "" {
		file, _ := readMarkedFile(host, o.dest) // Check has just read both
		if old, _ := file.block(o.Name); host.Key.Digest(file.content(old)...) != o.Digest {
			err = errors.New("something else has edited it")
		}
	}
	if err != nil {
		host.Warn("the block stays: " + err.Error())
		return step.Change{}, nil
	}
	return change, nil
}
