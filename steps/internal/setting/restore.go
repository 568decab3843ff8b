package setting

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A reversal is what takes one edit back. That of a key's first edit is the key's memo, for
// pruning. It is stored sealed, since the earlier value may be a secret.
type reversal struct {
	Key    key   `json:"key"`
	Before entry `json:"before"`
	// Stays says that there is no earlier value to go back to.
	Stays bool `json:"stays,omitempty"`
	// Wrote is a keyed digest of the meaning of the new value.
	Wrote string `json:"wrote"`
	// While the file has the keyed digest Result, putting Old in the place of the bytes
	// from From up to To gives back every byte.
	Result string `json:"result,omitempty"`
	From   int    `json:"from,omitempty"`
	To     int    `json:"to,omitempty"`
	Old    []byte `json:"old,omitempty"`
	// Created says that the edit made the file.
	Created bool `json:"created,omitempty"`
}

// An undoRecord also holds the key's memo, which a rollback would otherwise leave.
type undoRecord struct {
	Reversal reversal `json:"reversal"`
	Memo     string   `json:"memo,omitempty"`
}

func (e edit) reversal(host *step.Host) reversal {
	r := reversal{Key: e.key, Before: e.before, Wrote: host.Key.Digest(e.after), Created: e.old.Info == nil}
	if e.edited == e.old {
		return r
	}
	old, edited := e.old.Data, e.edited.Data
	for r.From < min(len(old), len(edited)) && old[r.From] == edited[r.From] {
		r.From++
	}
	end := len(old)
	for r.To = len(edited); min(end, r.To) > r.From && old[end-1] == edited[r.To-1]; r.To-- {
		end--
	}
	r.Old, r.Result = old[r.From:end], host.Key.Digest(string(edited))
	return r
}

// isExact reports whether the file is still just as the edit left it.
func (r reversal) isExact(host *step.Host, f *parsedFile) bool {
	return r.Result != "" && r.Result == host.Key.Digest(string(f.Data))
}

// apply returns the file with the key as it was before the edit.
func (r reversal) apply(host *step.Host, f *parsedFile) (*parsedFile, error) {
	if !r.isExact(host, f) {
		return f.restore(r.Key, r.Before)
	}
	text := f.TextFile
	text.Data = slices.Concat(f.Data[:r.From], r.Old, f.Data[r.To:])
	return parse(text, r.Key.Format)
}

func seal[T reversal | undoRecord](host *step.Host, record T) string {
	data, _ := json.Marshal(record) // it holds only text, numbers and booleans
	return host.Key.Seal(string(data))
}

func unseal[T reversal | undoRecord](host *step.Host, sealed string) (record T, err error) {
	if err = json.Unmarshal([]byte(host.Key.Unseal(sealed)), &record); err != nil {
		err = fmt.Errorf("cannot read the record of the earlier value: %w", err)
	}
	return record, err
}

// An orphan is a key that no step declares any more. It is stored as the step's note.
type orphan struct {
	Key key `json:"key"`
	// Digest is a keyed one of the meaning of the step's value.
	Digest string `json:"digest"`
}

// Note returns none for a step that removes its key, which pruning does not bring back.
func (s *Setting) Note(host *step.Host) string {
	want, err := s.wanted(s.key())
	if s.Absent || err != nil {
		return ""
	}
	note, _ := json.Marshal(orphan{s.key(), host.Key.Digest(want.meaning)}) // it holds only text
	return string(note)
}

func prune(left step.Orphan) step.Step {
	var o orphan
	if json.Unmarshal([]byte(left.Note), &o) != nil {
		return nil
	}
	return o
}

// Footprint edits the file.
func (o orphan) Footprint() step.Footprint { return step.Footprint{Edits: step.Paths(o.Key.Dest)} }

// Check gives the key the value that the agent first found, unless someone has changed it since.
func (o orphan) Check(_ context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	if turn.Memo.Get(o.Key.memoKey()) == "" {
		return step.Change{}, nil
	}
	change, err := o.check(host, turn.Memo)
	if err != nil && !hostfs.IsAbsent(err) {
		host.Warn("the setting stays: " + err.Error())
	}
	if change.Action == "" {
		change.Record = func() error { return turn.Memo.Set(o.Key.memoKey(), "") }
	}
	return change, nil
}

func (o orphan) check(host *step.Host, memo step.Memo) (step.Change, error) {
	first, err := unseal[reversal](host, memo.Get(o.Key.memoKey()))
	isTakenOver := slices.ContainsFunc(o.Key.parents(), func(parent step.Thing) bool { return host.ClaimedBy(parent) != nil })
	if err != nil || first.Stays || isTakenOver {
		return step.Change{}, err
	}
	f, err := read(host, first.Key)
	if err != nil {
		return step.Change{}, err
	}
	have, err := f.find(first.Key)
	switch {
	case err != nil || !have.exists() || have.Value == first.Before.Value:
		return step.Change{}, err
	case host.Key.Digest(have.Value) != o.Digest:
		return step.Change{}, fmt.Errorf("something else has changed it, on line %d of %s", have.line, f.Path)
	}
	restored, err := first.apply(host, f)
	if err != nil {
		return step.Change{}, err
	}
	shown := "as it was"
	if !first.Before.exists() {
		shown = "absent"
	}
	e := edit{key: first.Key, old: f, edited: restored, before: have, after: first.Before.Value}
	change, err := e.change(host, memo, step.Remove, shown, "")
	if err == nil && first.Created && first.isExact(host, f) {
		change.Apply = func(context.Context) error {
			if err := host.Remove(f.Path); err != nil {
				return err
			}
			return memo.Set(o.Key.memoKey(), "")
		}
	}
	return change, err
}

// revert runs before the journal is replayed, which may remove or replace the whole file.
func revert(_ step.Thing, records []string) step.Reversal {
	return step.Reversal{Before: rollback(records)}
}

// A rollback is the sealed records of a failed revision's edits to one key, oldest first.
type rollback []string

// Check gives the key the value that it had before the first edit, if it still has one of theirs.
func (records rollback) Check(_ context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	var edits []undoRecord
	for _, sealed := range records {
		record, err := unseal[undoRecord](host, sealed)
		if err != nil {
			return step.Change{}, err
		}
		edits = append(edits, record)
	}
	first, k := edits[0].Reversal, edits[len(edits)-1].Reversal.Key
	first.Key = k
	remember := func() error { return turn.Memo.Set(k.memoKey(), edits[0].Memo) }
	f, err := read(host, k)
	if err != nil {
		return step.Change{}, err
	}
	have, err := f.find(k)
	switch {
	case err != nil:
		return step.Change{}, err
	case f.Info == nil || have.Value == first.Before.Value:
		return step.Change{Record: remember}, nil
	case !slices.ContainsFunc(edits, func(e undoRecord) bool { return e.Reversal.Wrote == host.Key.Digest(have.Value) }):
		return step.Change{}, errors.New("something else has changed " + k.Name + " in " + f.Path + " since")
	}
	restored, err := first.apply(host, f)
	if err != nil {
		return step.Change{}, err
	}
	return step.Change{Action: step.Update, Diffs: []step.Diff{{Field: "value", To: "as it was"}}, Apply: func(context.Context) (err error) {
		if first.Created && len(restored.Data) == 0 {
			err = host.Remove(f.Path)
		} else {
			err = host.EditFile(f.TextFile, restored.Data, step.WriteOptions{NoRollback: true})
		}
		if err != nil {
			return err
		}
		return remember()
	}}, nil
}
