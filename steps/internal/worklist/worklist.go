// Package worklist builds the change of a step that keeps both files and live state.
// It knows no kind.
package worklist

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A List holds differences, and the work that removes them, in order.
type List struct {
	Host  *step.Host
	Diffs []step.Diff
	work  []func(context.Context) error
	// preparations counts the work at the front that leaves the host as it is.
	preparations int
}

// Clone returns a list that can grow without changing l.
func (l *List) Clone() List {
	return List{l.Host, slices.Clone(l.Diffs), slices.Clone(l.work), l.preparations}
}

// Len counts the pieces of work.
func (l *List) Len() int { return len(l.work) }

// Add appends a difference and its work, which returns a step.ErrUntouched if it
// fails without changing anything.
func (l *List) Add(diff step.Diff, work func(context.Context) error) {
	l.Diffs, l.work = append(l.Diffs, diff), append(l.work, work)
}

// First puts work in front that leaves the host as it is, such as a test or a memo.
func (l *List) First(work func(context.Context) error) {
	l.work, l.preparations = slices.Insert(l.work, 0, work), l.preparations+1
}

// Then appends work that removes no difference of its own.
func (l *List) Then(work func(context.Context) error) { l.work = append(l.work, work) }

// Edit appends the edit of a file in which only some lines are the step's.
func (l *List) Edit(diff step.Diff, old step.TextFile, text string) {
	diff.Patch = l.Host.Patch(old, []byte(text))
	l.Add(diff, func(context.Context) error { return l.Host.EditFile(old, []byte(text), step.WriteOptions{}) })
}

// File appends what gives a file its whole text, if that differs. With no text, the file goes.
func (l *List) File(old step.TextFile, text string) {
	diff := step.Diff{Field: old.Path, From: "different", To: "as declared", Patch: l.Host.Patch(old, []byte(text))}
	switch {
	case old.Info == nil && text == "":
		return
	case old.Info == nil:
		diff.From = "absent"
	case text == "":
		diff.From, diff.To = "present", "absent"
	case string(old.Data) == text:
		l.Host.FS.Adopt(old.Path, hostfs.Declaration{Whole: true})
		return
	}
	l.Add(diff, func(context.Context) error { return Put(l.Host, old.Path, text) })
}

// FileAt is File for one that has not been read.
func (l *List) FileAt(path, text string) error {
	old, err := l.Host.ReadTextFile(path)
	if err == nil {
		l.File(old, text)
	}
	return err
}

// Put writes a file or, with no text, removes it.
func Put(host *step.Host, path, text string) error {
	if text == "" {
		return host.Remove(path)
	}
	return host.WriteFile(path, strings.NewReader(text), step.WriteOptions{})
}

// Change returns the zero change if nothing differs. undo is what Encode made, or "".
func (l *List) Change(action step.Action, undo string) step.Change {
	if len(l.Diffs) == 0 {
		return step.Change{}
	}
	return step.Change{Action: action, Diffs: l.Diffs, Undo: undo, Apply: l.apply}
}

func (l *List) apply(ctx context.Context) error {
	for i, work := range l.work {
		switch err := work(ctx); {
		case i < l.preparations && err != nil:
			return step.Untouched(err)
		case i > l.preparations && err != nil:
			return step.Touched(err)
		case err != nil:
			return err
		}
	}
	return nil
}

// Encode writes a record for a rollback or a prune. It holds only text, booleans and numbers.
func Encode[T any](record T) string {
	data, _ := json.Marshal(record)
	return string(data)
}

// Decode reads what Encode wrote, for which the state's checksum vouches.
func Decode[T any](text string) (record T) {
	_ = json.Unmarshal([]byte(text), &record)
	return record
}

// Run runs one of the system's tools. Its complaint becomes the error's text.
func Run(ctx context.Context, host *step.Host, command proc.Command) (string, error) {
	output, err := host.Proc.Run(ctx, command)
	complaint := strings.Join(strings.Fields(output), " ")
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", step.Missing("the program "+command.Argv[0], "install its package in an earlier step")
	case err != nil && complaint != "" && ctx.Err() == nil:
		return "", errors.New(complaint)
	case err != nil:
		return "", fmt.Errorf("%s: %w", command.Argv[0], err)
	}
	return output, nil
}

// Append adds a line to a text, which may lack its last newline.
func Append(text, line string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + line + "\n"
}
