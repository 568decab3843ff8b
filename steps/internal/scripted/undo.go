package scripted

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// An undoRecord is a thing as it was before one change.
type undoRecord struct {
	// instance has the values of the step that made the change, and the scripts and
	// the tree of its revision.
	instance
	Existed bool `json:"existed,omitempty"`
	// Before is what was read, less the attributes in Withheld, which may be secrets.
	Before   values   `json:"before,omitempty"`
	Withheld []string `json:"withheld,omitempty"`
	Changed  []string `json:"changed,omitempty"`
}

func newUndoRecord(host *step.Host, in instance, have values, changed []string, past memory) undoRecord {
	record := undoRecord{instance: in.withoutSecrets(), Existed: have != nil, Before: values{}, Changed: changed}
	record.Env = host.Proc.Env
	for _, name := range slices.Sorted(maps.Keys(have)) {
		a, old := in.Kind.Attribute(name), have[name]
		switch {
		case a == nil || !in.isCompared(name):
		case old.comparable(a) != unset && (in.hides(a, past) || isPrivateKey(old) || host.Secrets.Redact(old.text()) != old.text()):
			record.Withheld = append(record.Withheld, name)
		default:
			record.Before[name] = old
		}
	}
	return record
}

func (r undoRecord) text() string {
	data, _ := json.Marshal(r) // it holds only text and booleans
	return string(data)
}

// revert removes what a revision created while that revision's files are still in place,
// and sets what it changed once the earlier ones are back.
func revert(_ step.Thing, records []string) step.Reversal {
	var first undoRecord
	for i, text := range records {
		var record undoRecord
		_ = json.Unmarshal([]byte(text), &record) // the state's checksum vouches for it
		if i == 0 {
			first = record
		}
		first.Changed = union(first.Changed, record.Changed)
	}
	// A later revision may have had other attributes.
	first.Changed = slices.DeleteFunc(first.Changed, func(name string) bool { return first.Kind.Attribute(name) == nil })
	if first.Existed {
		return step.Reversal{After: restoration{first}, Restores: !first.Kind.GrantsAccess}
	}
	return step.Reversal{Before: retraction{first.instance}, Restores: first.Kind.Reversible}
}

// A retraction removes a thing that a failed revision created.
type retraction struct{ instance }

func (r retraction) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	why := r.whyNotRemovable()
	if why == "" && !r.Kind.Reversible {
		why = "its kind is not reversible"
	}
	if why != "" {
		return step.Change{}, errors.New("it stays as the revision left it: " + why)
	}
	have, err := r.read(ctx, host, recall(turn.Memo, r.thing()))
	if err != nil || have == nil {
		return step.Change{}, err
	}
	return r.removal(host, turn.Memo), nil
}

// A restoration gives a thing what it had before a failed revision changed or removed it.
type restoration struct{ undoRecord }

func (r restoration) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	if r.Kind.GrantsAccess {
		return step.Change{}, errors.New("it stays as the revision left it: a rollback never grants access again")
	}
	if name := r.lacking(); name != "" {
		return step.Change{}, errors.New("it stays as the revision left it: its earlier " + name + " is not stored")
	}
	earlier := r.instance
	earlier.Values, earlier.Secret, earlier.restoring = maps.Clone(r.Values), nil, true
	maps.Copy(earlier.Values, r.Before)
	past := recall(turn.Memo, r.thing())
	past.Secret = union(past.Secret, r.Secret)
	have, err := earlier.read(ctx, host, past)
	switch {
	case err != nil:
		return step.Change{}, err
	case have == nil && r.Kind.HoldsData:
		return step.Change{}, errors.New("it was removed, and a rollback cannot bring its data back")
	case have == nil:
		return earlier.creation(host, turn.Memo), nil
	}
	var changed, unknown []string
	for _, name := range r.Changed {
		a := r.Kind.Attribute(name)
		old, wasPrinted := r.Before[name]
		present, isPrinted := have[name]
		switch {
		case !wasPrinted && !isPrinted && past.Digests[name] != "":
			unknown = append(unknown, name)
		case present.comparable(a) != old.comparable(a):
			earlier.Values[name], changed = old, append(changed, name)
		}
	}
	if changed != nil {
		return earlier.update(host, turn.Memo, have, changed), nil
	}
	if unknown != nil {
		return step.Change{}, errors.New(strings.Join(unknown, " and ") + " cannot be read back, and so stays as the revision left it")
	}
	return step.Change{}, nil
}

// lacking names an attribute without which set could wipe or misplace something, or returns "".
func (r restoration) lacking() string {
	for _, a := range r.Kind.Attributes {
		_, wasPrinted := r.Before[a.Name]
		switch {
		case slices.Contains(r.Withheld, a.Name):
			return a.Name
		case wasPrinted || r.Values[a.Name] != unset:
		case a.Required, slices.Contains(r.Secret, a.Name) && !a.Sensitive:
			return a.Name
		}
	}
	return ""
}
