// Package sysctl is the sysctl kind: it keeps a kernel setting, now and at boot.
package sysctl

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/worklist"
)

// Kind returns the sysctl kind.
func Kind() *step.Kind {
	return &step.Kind{
		Name:        "sysctl",
		Doc:         "Keeps a kernel setting, now and at boot.",
		New:         func() step.Declared { return new(Sysctl) },
		Indivisible: true,
		Prune:       func(orphan step.Orphan) step.Step { return &Sysctl{Name: orphan.Thing.Name, Absent: true} },
		Rollback:    step.Rollback{Policy: step.Reverts, Revert: revert},
	}
}

// Sysctl keeps a kernel setting.
type Sysctl struct {
	Name   string  `hpt:"name,required,public" doc:"The key, such as net.ipv4.ip_forward."`
	Value  *string `hpt:"value,public" doc:"Its value; required unless absent."`
	Absent bool    `hpt:"absent" doc:"Stop setting it at boot, and give back the value from before the agent set it."`
}

var _ step.Validator = (*Sysctl)(nil)

// Validate refuses what sysctl.d could not hold.
func (s *Sysctl) Validate() error {
	var refuse step.Refusals
	refuse.Blame("name", checkName(s.Name))
	refuse.If(s.Value == nil && !s.Absent, "value", "a setting needs one; set it, or set absent = true")
	if s.Value != nil {
		value := strings.TrimSpace(*s.Value)
		refuse.If(strings.ContainsFunc(value, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }), "value", "it must be one line of text")
	}
	return refuse.Err()
}

// Footprint claims the key, however it is spelled.
func (s *Sysctl) Footprint() step.Footprint {
	k := parseKey(s.Name)
	footprint := step.Footprint{Claims: []step.Thing{{Type: "sysctl", Name: string(k)}}, Edits: step.Paths(ownFile)}
	if module := k.module(); module != "" {
		footprint.Needs = []step.Thing{{Type: step.ModuleThing, Name: module}}
		footprint.Makes = step.Paths(udevRule(module))
	}
	return footprint
}

// Check compares the kernel's value, and the one that a boot would set.
func (s *Sysctl) Check(_ context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	k := parseKey(s.Name)
	boot, err := step.Table(host, func() (*bootFiles, error) { return readBootFiles(host) })
	if err != nil {
		return step.Change{}, err
	}
	live, err := k.read()
	if err != nil && (!s.Absent || !errors.Is(err, step.ErrMissing)) {
		return step.Change{}, err
	}
	todo := &worklist.List{Host: host}
	action := step.Remove
	if s.Absent {
		err = release(todo, turn.Memo, k, live, boot)
	} else {
		action, err = keep(todo, turn.Memo, k, strings.TrimSpace(*s.Value), live, boot)
	}
	if err != nil || len(todo.Diffs) == 0 {
		return step.Change{}, err
	}
	return todo.Change(action, worklist.Encode(undoRecord{Live: live.storable(), Earlier: turn.Memo.Get(string(k))})), nil
}

// keep sets the kernel first, so that no value which it refuses reaches a file. The
// memo holds, after an equals sign, the value from before the key came into the file.
func keep(todo *worklist.List, memo step.Memo, k key, value string, live reading, boot *bootFiles) (step.Action, error) {
	listed, isListed := boot.own.lastValue(k)
	action := step.Update
	if !isListed {
		action = step.Create
	}
	if !isListed && memo.Get(string(k)) == "" && live.storable() != nil {
		todo.First(func(context.Context) error { return memo.Set(string(k), "="+live.value) })
	}
	if !live.holds(value) && (!live.writeOnly || !isListed || listed != value) {
		if live.readOnly {
			return "", fmt.Errorf("cannot set %s: the kernel lets no one change it", k)
		}
		todo.Add(step.Diff{Field: "value", From: live.String(), To: value}, func(context.Context) error { return k.set(value, live) })
	}
	return action, boot.set(todo, k, value)
}

// release leaves a value that someone has changed since the agent set it.
func release(todo *worklist.List, memo step.Memo, k key, live reading, boot *bootFiles) error {
	listed, isListed := boot.own.lastValue(k)
	earlier, isKnown := strings.CutPrefix(memo.Get(string(k)), "=")
	if isKnown && live.known && !live.holds(earlier) && (!isListed || live.holds(listed)) {
		todo.Add(step.Diff{Field: "value", From: live.String(), To: earlier}, func(context.Context) error {
			if err := k.set(earlier, live); err != nil { // some settings can only be tightened
				todo.Host.Warn(fmt.Sprintf("%s stays %s until the next boot: %v", k, live, err))
			}
			return nil
		})
	}
	err := boot.unset(todo, k)
	todo.Then(func(context.Context) error { return memo.Set(string(k), "") })
	return err
}

// An undoRecord is what the kernel and the memo held before a change.
type undoRecord struct {
	Live    *string `json:"live,omitempty"`
	Earlier string  `json:"earlier,omitempty"`
}

func revert(thing step.Thing, records []string) step.Reversal {
	return step.Reversal{After: restoration{key(thing.Name), worklist.Decode[undoRecord](records[0])}}
}

// A restoration puts back what the journal does not.
type restoration struct {
	key key
	was undoRecord
}

func (r restoration) Check(_ context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	live, err := r.key.read()
	if err != nil && !errors.Is(err, step.ErrMissing) { // its module may have been unloaded
		return step.Change{}, err
	}
	todo := &worklist.List{Host: host}
	if turn.Memo.Get(string(r.key)) != r.was.Earlier {
		todo.Add(step.Diff{Field: "earlier value"}, func(context.Context) error { return turn.Memo.Set(string(r.key), r.was.Earlier) })
	}
	if was := r.was.Live; was != nil && live.known && !live.holds(*was) {
		todo.Add(step.Diff{Field: "value", From: live.String(), To: *was}, func(context.Context) error { return r.key.set(*was, live) })
	}
	return todo.Change(step.Update, ""), nil
}
