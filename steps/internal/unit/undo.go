package unit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/file"
	"github.com/hpt-agent/hpt-agent/steps/internal/service"
)

// A note is what pruning must know of a Definition. It is stored.
type note struct {
	Unit      string   `json:"unit"`
	Paths     []string `json:"paths"`
	NoRestart bool     `json:"no_restart,omitempty"`
}

// Note returns the one that Prune takes.
func (d Definition) Note() string {
	n := note{Unit: d.State.Name, NoRestart: d.NoRestart}
	for _, f := range d.Files {
		n.Paths = append(n.Paths, f.Path)
	}
	data, _ := json.Marshal(n) // it holds only text and booleans
	return string(data)
}

// Prune removes a definition that the agent created. Of one that it found, it only turns
// off what it turned on.
func Prune(left step.Orphan) step.Step {
	var n note
	if json.Unmarshal([]byte(left.Note), &n) != nil || len(n.Paths) == 0 {
		return nil
	}
	d := Definition{State: &service.Service{Name: n.Unit}, Absent: true, NoRestart: n.NoRestart, pruned: true}
	for _, name := range n.Paths {
		d.Files = append(d.Files, File{Path: name})
	}
	return orphan{d, left.Created}
}

func pruneFile(name string) step.Step {
	return file.Kind().Prune(step.Orphan{Thing: step.Paths(name)[0], Created: true})
}

// An orphan is a definition that no step declares any more.
type orphan struct {
	definition Definition
	created    bool
}

// Check leaves a unit alone whose file has to stay.
func (o orphan) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	d := o.definition
	if !o.created {
		return o.switchOff(ctx, host, turn)
	}
	if _, err := host.FS.Lstat(d.Files[0].Path); err == nil {
		if removal, err := pruneFile(d.Files[0].Path).Check(ctx, host, turn); err != nil || removal.Action == "" {
			return step.Change{}, err
		}
	}
	if host.ClaimedBy(d.unit()) != nil && !d.isDropIn() && Provider(host, d.State.Name) == "" {
		host.Warn(fmt.Sprintf("%s stays: a step still manages %s", d.Files[0].Path, d.State.Name))
		return step.Change{}, nil
	}
	return d.Check(ctx, host, turn)
}

func (o orphan) switchOff(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	if isTemplate(o.definition.State.Name) || !proc.SystemdRuns() {
		return step.Change{}, nil
	}
	change, err := service.Kind().Prune(step.Orphan{Thing: o.definition.unit()}).Check(ctx, host, turn)
	change.Undo = undoRecord{State: change.Undo}.String()
	return change, err
}

// An undoRecord is what one change did besides writing files.
type undoRecord struct {
	// State is the record of the service kind.
	State     string `json:"state,omitempty"`
	Restarted bool   `json:"restarted,omitempty"`
	Relinked  bool   `json:"relinked,omitempty"`
}

func (r undoRecord) String() string {
	data, _ := json.Marshal(r) // it holds only text and booleans
	return string(data)
}

// Rollback returns that of a kind whose steps have a definition.
func Rollback(definitionOf func(step.Step) Definition) step.Rollback {
	refreshOnly := func(s step.Step) step.Step { return refresh{definitionOf(s)} }
	return step.Rollback{Policy: step.Reverts, Revert: revert, RefreshOnly: refreshOnly, Condemns: true}
}

// revert takes back the unit's state as a service step would, and restarts it on its earlier files.
func revert(own step.Thing, records []string) step.Reversal {
	name, _, _ := strings.Cut(strings.TrimPrefix(own.Name, Folder), ".d/")
	var states []string
	var restarted, relinked bool
	for _, text := range records {
		var record undoRecord
		_ = json.Unmarshal([]byte(text), &record) // the state's checksum vouches for it
		if restarted, relinked = restarted || record.Restarted, relinked || record.Relinked; record.State != "" {
			states = append(states, record.State)
		}
	}
	reversal := service.Kind().Rollback.Revert(step.Thing{Type: step.UnitThing, Name: name}, states)
	before, after := orPlain(reversal.Before, name), orPlain(reversal.After, name)
	if relinked && before.Enabled == nil {
		before.Enabled, after.Enabled = new(false), new(true)
		reversal.Before, reversal.After = before, after
	}
	if restarted {
		reversal.After = restart{Definition{State: after, Files: []File{{Path: own.Name}}}}
	}
	return reversal
}

func orPlain(s step.Step, name string) *service.Service {
	if given, ok := s.(*service.Service); ok {
		return given
	}
	return &service.Service{Name: name}
}

// A restart has a unit that runs take up the files that a rollback has put back.
type restart struct{ definition Definition }

// Check also settles the restart that the failed revision may still owe.
func (r restart) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	d := r.definition
	if turn.Applied {
		return step.Change{}, nil
	}
	turn.Notified = true
	live, err := d.State.CheckRedefined(ctx, host, turn)
	settle := func() error { return turn.Memo.Set(d.owedKey(), "") }
	if err != nil || live.Action == "" {
		return step.Change{Record: settle}, err
	}
	apply := live.Apply
	live.Apply = func(ctx context.Context) error {
		if err := apply(ctx); err != nil && !errors.Is(err, step.ErrMissing) { // its file may be gone with the revision
			return err
		}
		return settle()
	}
	return live, nil
}

// A refresh answers a notification, and does nothing else.
type refresh struct{ definition Definition }

// Footprint has the claim under which the notification is stored.
func (r refresh) Footprint() step.Footprint {
	return step.Footprint{Claims: step.Paths(r.definition.Files[0].Path)}
}

// Check leaves out the state that the unit is to be in.
func (r refresh) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	if isTemplate(r.definition.State.Name) {
		return step.Change{}, nil
	}
	change, err := service.Kind().Rollback.RefreshOnly(r.definition.State).Check(ctx, host, turn)
	if errors.Is(err, step.ErrMissing) {
		return step.Change{}, nil
	}
	return change, err
}
