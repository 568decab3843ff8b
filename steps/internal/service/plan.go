package service

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A plan is what stands between a unit and its step.
type plan struct {
	unit *unit
	// Either of these hides the real unit, so the rest is provisional.
	reread, unmask bool

	mask, enable, disable bool
	job                   job
	// sockets are those in front of a service that is refreshed, even if it is idle and so has no job.
	sockets []*unit
	warning string
}

func (s *Service) plan(ctx context.Context, host *step.Host, turn step.Turn) (plan, error) {
	u, err := lookUp(ctx, host, s.unitName())
	if err != nil {
		return plan{}, err
	}
	todo := plan{
		unit: u,
		// Some versions of systemd call a unit outdated for ever, as when a drop-in
		// is dated in the future, and that must not fail the step.
		reread: u.outdated && (!turn.Applied || turn.Notified),
		unmask: is(s.Masked, false) && u.masked(),
		mask:   is(s.Masked, true) && u.fileState != "masked",
	}
	if err := s.checkFeasible(todo); err != nil {
		return plan{}, err
	}
	if err := s.planBoot(host, &todo); err != nil {
		return plan{}, err
	}
	if err := s.refuseActivators(ctx, host, u); err != nil {
		return plan{}, err
	}
	todo.job = s.planJob(u, turn)
	if todo.job == reload && !u.canReload {
		return plan{}, fmt.Errorf(`cannot reload %s: it has no way to reload; set on_change = "restart"`, u.name)
	}
	err = s.planSockets(ctx, host, turn, &todo)
	return todo, err
}

// checkFeasible says why the unit can never be as the step wants it.
func (s *Service) checkFeasible(todo plan) error {
	u := todo.unit
	wantedOn := is(s.running(), true) || is(s.Enabled, true)
	// A unit that is not there is as stopped, disabled and unmasked as can be.
	onlyOff := !wantedOn && (s.running() != nil || s.Enabled != nil || s.Masked != nil)
	switch {
	case u.name != s.unitName() && (is(s.Enabled, false) || is(s.Masked, true)):
		return fmt.Errorf("cannot switch off %s: it is only an alias; use name = %q", s.unitName(), u.name)
	case u.masked() && wantedOn && !todo.unmask:
		return fmt.Errorf("cannot use %s: it is masked; set masked = false to undo that", u.name)
	case todo.reread || u.masked() || onlyOff:
		return nil
	case u.loadState == "not-found":
		return step.Missing("unit "+u.name, "install its package or write its unit file in an earlier step")
	case u.loadState != "loaded":
		return step.Missing("a usable file for "+u.name, fmt.Sprintf("systemd says %q, and systemd-analyze verify says more", u.loadError))
	}
	return nil
}

// planJob returns what brings the unit to the state that the step wants now.
func (s *Service) planJob(u *unit, turn step.Turn) job {
	wanted := is(s.running(), true) || turn.Notified && interrupted.isSet(turn.Memo, u)
	restartDue := s.Status == "restarted" && turn.Memo.Get(restartedKey(turn)) == ""
	refreshDue := turn.Notified || restartDue

	switch {
	case is(s.running(), false):
		if u.down() {
			return none
		}
		return stop
	case is(s.Masked, true) || u.masked() && !is(s.Masked, false):
		return none
	case u.up() && refreshDue:
		if s.OnChange == "reload" && !restartDue && !u.outdated && !s.redefinedBy(turn.Causes, u) {
			return reload
		}
		return restart
	case u.up():
		return none
	case u.oneshot && !u.crashed() && (!wanted || !refreshDue && hasRun(u, turn.Memo)):
		return none
	case u.crashed() && (wanted || refreshDue), u.starting() && refreshDue:
		return restart
	case wanted:
		return start
	}
	return none
}

// redefinedBy reports whether the program or its unit may be new, which a
// reload would not notice.
func (s *Service) redefinedBy(causes []step.Thing, u *unit) bool {
	return slices.ContainsFunc(causes, func(cause step.Thing) bool {
		return cause.Type == step.PackageThing || s.watches(cause) ||
			cause.Type == step.PathThing && (definesUnit(cause.Name, u.name) || holdsUnitFolder(cause.Name))
	})
}

// hasRun says that a oneshot service is running, or has succeeded since boot.
func hasRun(u *unit, memo step.Memo) bool {
	return u.starting() || u.activeState == "inactive" && (u.succeeded || ran.isSet(memo, u))
}

func (p plan) diffs() []step.Diff {
	var diffs []step.Diff
	if p.reread {
		diffs = append(diffs, step.Diff{Field: "unit file", From: "changed on disk", To: "reread"})
	}
	if p.mask || p.unmask {
		diffs = append(diffs, p.fileDiff("masked", p.mask))
	}
	if p.enable || p.disable {
		diffs = append(diffs, p.fileDiff("enabled", p.enable))
	}
	if p.job != none {
		diffs = append(diffs, step.Diff{Field: "state", From: p.unit.state(), To: p.job.outcome()})
	}
	if p.job == none {
		for _, socket := range p.sockets {
			diffs = append(diffs, step.Diff{Field: "socket", From: socket.name, To: "refreshed"})
		}
	}
	return diffs
}

func (p plan) fileDiff(field string, to bool) step.Diff {
	diff := step.Diff{Field: field, From: strconv.FormatBool(!to), To: strconv.FormatBool(to)}
	if p.unit.fileState == field+"-runtime" {
		diff.From = "until reboot"
	}
	return diff
}
