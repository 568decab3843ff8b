// Package setting is the setting kind: it keeps one key in a file that is someone
// else's. Each format finds where things are in the text, and an edit replaces only
// those bytes. No file is ever written out from a parsed form.
package setting

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/file"
)

// Kind returns the setting kind.
func Kind() *step.Kind {
	return &step.Kind{
		Name:     "setting",
		Doc:      "Keeps one key in an INI, JSON, YAML, environment or sshd file, and leaves every other byte as it is.",
		New:      func() step.Declared { return new(Setting) },
		Unnamed:  true,
		Prune:    prune,
		Rollback: step.Rollback{Policy: step.Reverts, Revert: revert},
	}
}

// Setting keeps a key at a value, or out of the file at Dest.
type Setting struct {
	Name      string    `hpt:"name,public" doc:"Name by which other steps refer to this one."`
	Dest      string    `hpt:"dest,required,path,public" alias:"path" doc:"Path of the file, which must exist unless create is set."`
	Key       string    `hpt:"key,required,public" doc:"Name of the setting; for JSON and YAML, a path with dots between its parts."`
	Value     cty.Value `hpt:"value,spelled" doc:"Any value for JSON and YAML; otherwise text, a number, a bool, or a list for a key that repeats. Required unless absent is set."`
	Section   *string   `hpt:"section,public" doc:"For INI, the name between the brackets, or empty for above them all; for sshd, the condition of a Match line. Without it, the key is global."`
	Format    string    `hpt:"format,public" enum:"ini,json,yaml,env,sshd" doc:"Syntax of the file; by default its name decides."`
	Create    bool      `hpt:"create" doc:"Create the file, and its parents, if it is missing."`
	Validator string    `hpt:"validate,script" doc:"Command that must accept the edited file first; %s is the path of a staged copy."`
	Absent    bool      `hpt:"absent" doc:"Remove the key."`
}

var (
	_ step.Noter     = (*Setting)(nil)
	_ step.Validator = (*Setting)(nil)
)

// Footprint claims the key. It edits the file and the keys that hold this one, so that no
// other step may set either as a whole.
func (s *Setting) Footprint() step.Footprint {
	k := s.key()
	claims := []step.Thing{k.thing()}
	return step.Footprint{Claims: claims, Fills: claims, Edits: append(step.Paths(s.Dest), k.parents()...)}
}

// Validate refuses a key or a value that the format cannot hold.
func (s *Setting) Validate() error {
	k := s.key()
	err := k.validate()
	if err == nil && !s.Absent {
		if _, err = s.wanted(k); err != nil {
			err = step.Invalid("value", err.Error())
		}
	}
	return errors.Join(err, step.CheckValidator(s.Validator))
}

// Check works out the one edit that the step stands for.
func (s *Setting) Check(_ context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	k := s.key()
	check := func() (step.TextFile, step.Change, error) {
		f, err := read(host, k)
		switch {
		case s.Absent && (hostfs.IsAbsent(err) || errors.Is(err, step.ErrMissing)):
			return step.TextFile{}, step.Change{}, nil
		case err != nil:
			return step.TextFile{}, step.Change{}, err
		}
		change, err := s.checkIn(host, turn, f, k)
		return f.TextFile, change, err
	}
	if question := s.question(turn, k); question != nil {
		return host.CheckPart(s.Dest, question, check)
	}
	_, change, err := check()
	return change, err
}

// question is for Host.CheckPart. It is nil where more than the file counts: the files that
// sshd includes, or the folders that may expose a secret.
func (s *Setting) question(turn step.Turn, k key) []string {
	if k.Format == sshdFormat {
		return nil
	}
	question := []string{fmt.Sprintf("%#v %t %t", k, s.Section == nil, s.Absent), turn.Memo.Get(k.memoKey())}
	if s.Absent {
		return question
	}
	want, err := s.wanted(k)
	if err != nil || s.isConfidential(turn, want) {
		return nil
	}
	return append(append(question, fmt.Sprint(want.tree.kind), want.meaning), want.texts...)
}

func (s *Setting) isConfidential(turn step.Turn, want value) bool {
	return secret.In(s.Value) || turn.Sensitive || secret.IsPrivateKey([]byte(want.tree.text))
}

func (s *Setting) checkIn(host *step.Host, turn step.Turn, f *parsedFile, k key) (step.Change, error) {
	switch {
	case s.Absent:
		return s.remove(host, turn, f, k)
	case f.Info == nil && !s.Create:
		return step.Change{}, step.Missing("the file "+s.Dest, "correct dest, put the step that makes the file first, or set create = true")
	case s.Value.IsNull(): // as ignore_changes leaves it
		k.Repeats = true
		if have, err := f.find(k); err != nil || have.exists() {
			return step.Change{}, err
		}
		return step.Change{Action: step.Create}, nil
	}
	return s.keep(host, turn, f, k)
}

func (s *Setting) remove(host *step.Host, turn step.Turn, f *parsedFile, k key) (step.Change, error) {
	k.Repeats = k.Format == sshdFormat && repeatsInSSHD(k.Name)
	have, err := f.find(k)
	if err != nil || !have.exists() {
		return step.Change{}, err
	}
	edited, err := f.restore(k, entry{Depth: everyParent})
	if err != nil {
		return step.Change{}, err
	}
	e := edit{key: k, old: f, edited: edited, before: have, validator: s.Validator}
	return e.change(host, turn.Memo, step.Remove, "absent", turn.Memo.Get(k.memoKey()))
}

func (s *Setting) keep(host *step.Host, turn step.Turn, f *parsedFile, k key) (step.Change, error) {
	want, err := s.wanted(k)
	if err != nil {
		return step.Change{}, err
	}
	stored := turn.Memo.Get(k.memoKey())
	past, unknown := unseal[reversal](host, stored)
	k.Repeats = want.tree.kind == list || past.Key.Repeats
	k.WholeLine = k.WholeLine || k.Format == iniFormat && want.looksCommented() || past.Key.WholeLine
	want.mayLackSection = s.Section == nil
	have, err := f.find(k)
	if err != nil {
		return step.Change{}, err
	}
	converged := have.Value == want.meaning
	confidential := s.isConfidential(turn, want)
	if confidential && (!converged || secret.In(s.Value)) {
		if err := file.RefuseExposed(host, f.TextFile, "setting"); err != nil {
			return step.Change{}, err
		}
	}
	if !have.exists() {
		if err := s.refuseUnknownSeparator(f, k); err != nil {
			return step.Change{}, err
		}
	}
	edited := f
	if !converged {
		if edited, err = f.put(k, want); err != nil {
			return step.Change{}, err
		}
	}
	if k.Format == sshdFormat {
		if edited, err = unshadowed(host, f, edited, k, want); err != nil {
			return step.Change{}, err
		}
	}

	e := edit{key: k, old: f, edited: edited, before: have, after: want.meaning, confidential: confidential, validator: s.Validator}
	next := stored
	if unknown != nil {
		past = e.reversal(host)
		if converged && confidential {
			past.Before, past.Stays = entry{}, true // a secret that the config once had must not come back
		}
	}
	if unknown != nil || past.Key != k {
		past.Key = k
		next = seal(host, past)
	}
	if converged {
		if confidential {
			host.FS.Adopt(f.Path, hostfs.Declaration{Secret: true}) // so that no plan shows the value once its step is gone
		}
		if next == stored {
			return step.Change{}, nil
		}
		return step.Change{Record: func() error { return turn.Memo.Set(k.memoKey(), next) }}, nil
	}
	action, shown := step.Update, want.tree.brief()
	if !have.exists() {
		action = step.Create
	}
	if confidential {
		shown = secret.Placeholder
	}
	return e.change(host, turn.Memo, action, shown, next)
}

// An edit is a change to one key.
type edit struct {
	key         key
	old, edited *parsedFile
	before      entry
	// after is the meaning of the new value, or "" if there is none.
	after        string
	confidential bool
	validator    string
}

// change returns the one that makes the edit, and leaves history as the key's memo.
//
// The journal is left out. It takes edits back line by line, which would break a JSON
// file that its program has rewritten since, or leave a key in an INI file twice.
func (e edit) change(host *step.Host, memo step.Memo, action step.Action, shown, history string) (step.Change, error) {
	if err := file.CheckReplaceable(host, e.old.Path); err != nil {
		return step.Change{}, err
	}
	diff := step.Diff{Field: "value", To: shown}
	if e.before.exists() {
		diff.From = fmt.Sprintf("line %d", e.before.line) // the old value may be a secret that nothing marks
	}
	if !e.confidential {
		diff.Patch = host.Patch(e.old.TextFile, e.edited.Data)
	}
	stored := memo.Get(e.key.memoKey())
	made := step.Edit{
		Old: e.old.TextFile, Text: e.edited.Data, Secret: e.confidential, NoRollback: true,
		Validator: e.validator, Notes: historyNotes(memo, e.key.memoKey(), stored, history),
	}
	if e.key.Format == sshdFormat && strings.HasPrefix(e.key.Dest, sshFolder+"/") {
		made.Validate = func(ctx context.Context, staged string) error { return askSSHD(ctx, host, staged) }
	}
	change := host.EditChange(action, diff, made)
	change.Undo = seal(host, undoRecord{e.reversal(host), stored})
	return change, nil
}

// historyNotes replace a key's stored history. After a kill between that and the write, the
// earlier value must still be known.
func historyNotes(memo step.Memo, key, stored, history string) step.EditNotes {
	set := func(value string) func() error { return func() error { return memo.Set(key, value) } }
	switch history {
	case stored:
		return step.EditNotes{}
	case "":
		return step.EditNotes{After: set(history)}
	}
	return step.EditNotes{Before: set(history), Untouched: set(stored)}
}
