package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// switches are what the agent has turned on for a unit, and all that pruning
// turns off again.
type switches struct{ enabled, started bool }

func switchesKey(u *unit) string { return "turned on " + u.name }

func loadSwitches(memo step.Memo, u *unit) switches {
	words := strings.Fields(memo.Get(switchesKey(u)))
	return switches{slices.Contains(words, "enabled"), slices.Contains(words, "started")}
}

func (on switches) String() string {
	var words []string
	if on.enabled {
		words = append(words, "enabled")
	}
	if on.started {
		words = append(words, "started")
	}
	return strings.Join(words, " ")
}

func (on switches) store(memo step.Memo, u *unit) error {
	if on == loadSwitches(memo, u) {
		return nil
	}
	return memo.Set(switchesKey(u), on.String())
}

// with adds what a plan turns on. Starting a unit that the host starts by itself
// is only a repair: sshd must not go with its step because it once crashed.
func (on switches) with(todo plan) switches {
	u := todo.unit
	hostsOwn := !on.enabled && (u.fileState == "enabled" || u.pulledIn)
	on.enabled = on.enabled || todo.enable
	on.started = todo.job != stop && (on.started || todo.job == start && u.activeState == "inactive" && !hostsOwn)
	return on
}

// switchOff checks a step that only turns off, as a removal.
func switchOff(ctx context.Context, host *step.Host, turn step.Turn, off *Service) (step.Change, error) {
	u, err := lookUp(ctx, host, off.unitName())
	if err != nil {
		return step.Change{}, err
	}
	if u.fileState == "static" {
		off.Enabled = nil // it is as disabled as it can be, which needs no warning
	}
	change, err := off.Check(ctx, host, turn)
	if change.Action != "" {
		change.Action = step.Remove
	}
	return change, err
}

// A pruneStep is the name of a unit that no step declares any more.
type pruneStep string

// Check turns off what the agent turned on.
func (name pruneStep) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	u, err := lookUp(ctx, host, string(name))
	if err != nil {
		return step.Change{}, err
	}
	on := loadSwitches(turn.Memo, u)
	if on == (switches{}) {
		return step.Change{}, nil
	}
	if other := declaredAs(ctx, host, u); other != "" {
		host.Warn(fmt.Sprintf("%s stays as it is: a step still manages it, as %s", name, other))
		return step.Change{}, nil
	}
	off := &Service{Name: u.name, undoes: true}
	if on.enabled && u.fileState != "generated" && u.fileState != "transient" {
		off.Enabled = new(false)
	}
	if on.started {
		off.Running = new(false)
	}
	undo, err := switchOff(ctx, host, turn, off)
	if err != nil {
		return step.Change{}, err
	}
	// Even if the unit is off already the entry must go, or it would apply to a later step.
	diffs := append(undo.Diffs, step.Diff{Field: "by the agent", From: on.String()})
	return step.Change{Action: step.Remove, Diffs: diffs, Undo: cmp.Or(undo.Undo, "{}"), Apply: func(ctx context.Context) error {
		if undo.Apply != nil {
			if err := undo.Apply(ctx); err != nil {
				return err
			}
		}
		return switches{}.store(turn.Memo, u)
	}}, nil
}

// declaredAs returns another name under which a step has the unit, or "".
func declaredAs(ctx context.Context, host *step.Host, u *unit) string {
	if host.Declared == nil {
		return ""
	}
	for _, thing := range host.Declared() {
		if thing.Type != step.UnitThing {
			continue
		}
		if other, err := lookUp(ctx, host, thing.Name); err == nil && other.name == u.name {
			return thing.Name
		}
	}
	return ""
}
