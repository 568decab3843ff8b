// Package service is the service kind: it keeps systemd units enabled, running
// or masked, and refreshes them. It does not write unit files, and knows no
// other kind.
package service

import (
	"context"
	"strconv"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Kind returns the service kind.
func Kind() *step.Kind {
	return &step.Kind{
		Name:    "service",
		Doc:     "Keeps a systemd unit of any type enabled, running, stopped or masked, and restarts it when notified.",
		New:     func() step.Declared { return &Service{} },
		Trigger: &step.Trigger{TriggeredBy: inUnitFolder, Do: rereadUnitFiles},
		Prune:   func(orphan step.Orphan) step.Step { return pruneStep(orphan.Thing.Name) },

		Rollback: step.Rollback{Policy: step.Reverts, Revert: revert, RefreshOnly: refreshOnly, Condemns: true},
	}
}

// Service keeps a systemd unit in a state.
type Service struct {
	Name     string `hpt:"name,required,public" doc:"Name of the unit; one without a suffix such as .timer is a .service."`
	Enabled  *bool  `hpt:"enabled" doc:"Whether the unit starts at boot."`
	Running  *bool  `hpt:"running,oneof=state" doc:"Whether the unit runs now."`
	Masked   *bool  `hpt:"masked" doc:"Whether systemd refuses every attempt to start the unit."`
	OnChange string `hpt:"on_change" enum:"restart,reload" default:"restart" doc:"What a notification does to the running unit; a changed unit file or package always restarts it."`
	Command  string `hpt:"validate,script" doc:"Shell command that must succeed before any start, restart or reload, such as nginx -t."`
	Status   string `hpt:"status,oneof=state" enum:"started,stopped,restarted" doc:"Older spelling of running; restarted also restarts the unit once per definition."`
	Absent   bool   `hpt:"absent" doc:"Stop and disable the unit, whatever enabled and running say; its file stays."`

	// undoes marks a step that only takes back what the agent did, in a rollback or
	// a prune. It stops the unit once, whatever may start it again.
	undoes bool
}

var (
	_ step.Definer   = (*Service)(nil)
	_ step.Validator = (*Service)(nil)
)

// Validate refuses a name that systemd would, and wishes that exclude each other.
func (s *Service) Validate() error {
	var refuse step.Refusals
	fault := nameProblem(s.Name)
	refuse.If(fault != "", "name", fault)
	refuse.If(s.Running != nil && s.Status != "", "status", "is an older spelling of running; keep only one of them")
	refuse.If(!s.Absent && is(s.Masked, true) && (is(s.running(), true) || is(s.Enabled, true)), "masked",
		"a masked unit can be neither running nor enabled; drop one of the two")
	return refuse.Err()
}

// Footprint claims the unit, and watches the files that define it.
func (s *Service) Footprint() step.Footprint {
	return step.Footprint{Claims: []step.Thing{{Type: step.UnitThing, Name: s.unitName()}}, Watches: s.watches}
}

// watches reports whether thing is the unit's file or one of its drop-ins, or one
// of those of its socket.
func (s *Service) watches(thing step.Thing) bool {
	name := s.unitName()
	return thing.Type == step.PathThing && definesUnit(thing.Name, name) || definesSocket(thing, socketName(name))
}

// Definition is what status = "restarted" restarts once for.
func (s *Service) Definition(context.Context, *step.Host) ([]string, error) {
	return []string{s.unitName(), s.Status, formatOptional(s.Enabled), formatOptional(s.Masked), s.OnChange, s.Command}, nil
}

// Check compares the unit with the step.
func (s *Service) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	if s.Absent {
		return switchOff(ctx, host, turn, &Service{Name: s.Name, Enabled: new(false), Running: new(false), Masked: s.Masked})
	}
	turn, err := s.withoutSocketNotification(ctx, host, turn)
	if err != nil {
		return step.Change{}, err
	}
	todo, err := s.plan(ctx, host, turn)
	if err != nil {
		return step.Change{}, err
	}
	if todo.warning != "" && !turn.Applied {
		host.Warn(todo.warning)
	}
	if turn.Applied && todo.job == stop && mustDefer(host, todo) {
		todo.job = none // the unit runs until this run has ended
	}
	diffs := todo.diffs()
	if len(diffs) == 0 {
		return s.withCrash(ctx, host, turn, todo.unit, step.Change{})
	}
	change := step.Change{
		Action: step.Update,
		Diffs:  diffs,
		Undo:   todo.undoRecord(),
		Fresh:  todo.job.refreshes() && !todo.unit.startingUnder(todo.job),
		Urgent: (todo.job == start || todo.job == restart) && (todo.unit.crashed() || todo.unit.down()) && (!todo.unit.oneshot || !turn.Notified),
		Apply:  func(ctx context.Context) error { return s.apply(ctx, host, turn, todo) },
	}
	if len(diffs) == 1 && todo.job.refreshes() && todo.unit.up() || todo.job == none && len(diffs) == len(todo.sockets) {
		change.Action = step.Refresh
	}
	return s.withCrash(ctx, host, turn, todo.unit, change)
}

// running folds status into running.
func (s *Service) running() *bool {
	if s.Status == "" {
		return s.Running
	}
	return new(s.Status != "stopped")
}

// is reports whether an optional attribute is set to value.
func is(attribute *bool, value bool) bool { return attribute != nil && *attribute == value }

func formatOptional(attribute *bool) string {
	if attribute == nil {
		return ""
	}
	return strconv.FormatBool(*attribute)
}
