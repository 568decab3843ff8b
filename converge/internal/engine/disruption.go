package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A disruptive step is checked like any other, but its change is made only if Options.Admit lets
// it. Otherwise the step waits: it is held, and keeps the refresh that it is owed.
//
// A change that waits is the revision's own if the step, or one that notifies it, has not converged
// as it is now defined. The host is then between two configs, so what builds on the change waits
// with it. The repair of drift, or an upgrade that has come out, holds up nothing.

// waitSuffix follows the address of a step whose own change waits, among the definitions. That
// outlasts the run in which its notifiers were new.
const waitSuffix = "\x00waits"

// A wait is a change that was found and not made.
type wait struct {
	// routine is as in step.Change. notified says that a refresh was due.
	routine, notified bool
	// own, once it is known, stays set.
	own bool
	// last says that the change is only put off until the end of this run.
	last bool
}

// holdBack reports whether a change is not to be made in this turn, and says why in t.
func (r *run) holdBack(t *task, turn step.Turn, change step.Change) (bool, error) {
	if t.Kind.EndsRun && !r.Plan {
		// The kind keeps what it owes by itself, since any reboot settles that.
		if err := change.Record(); err != nil {
			return true, err
		}
		if err := r.Store.Refreshed(t.target); err != nil {
			return true, err
		}
	}
	pending := wait{routine: change.Routine, notified: turn.Notified, own: t.wait != nil && t.wait.own}
	reason := change.Refusal
	if other := r.awaitedBy(t, turn, change); reason == "" && other != nil {
		reason, pending.own = waitsFor(other), !change.Routine
	}
	switch {
	case reason != "":
	case t.Kind.EndsRun && !turn.Last:
		reason, pending.last = "it waits for a run in which nothing fails", true
	case r.Admit == nil || change.Urgent || r.admitted == t:
	case r.mustAsk(t) || r.isDisruptive(t) && change.Routine:
		if reason = r.Admit(); reason == "" {
			r.admitted = t
		}
	}
	if reason == "" {
		return false, nil
	}
	t.note(change, r.Patches)
	r.putOff(t, pending, reason)
	return true, nil
}

// putOff keeps the result of a step that changed in an earlier pass.
func (r *run) putOff(t *task, pending wait, reason string) {
	if t.wait == nil {
		r.waiters = append(r.waiters, t)
	}
	t.wait, t.heldBy = &pending, nil
	if t.applied {
		t.warn("its next change is held: " + reason)
	} else {
		t.markHeld(reason)
	}
}

// isDisruptive goes by all the steps that manage t's thing, since any of them may make its change.
func (r *run) isDisruptive(t *task) bool {
	return t.Disruptive || slices.ContainsFunc(r.byTarget[t.target], func(claimant *task) bool { return claimant.Disruptive })
}

// mustAsk reports whether t's change needs the leave of Options.Admit.
func (r *run) mustAsk(t *task) bool { return r.isDisruptive(t) && !r.takesBack(t) }

// takesBack reports whether t's change is the work of a rollback. One that the failed
// revision never got to make has left nothing to take back, and must not happen on every host at once.
func (r *run) takesBack(t *task) bool { return r.Restoring && slices.Contains(r.RolledBack, t.target) }

func (r *run) isOwn(t *task) bool {
	if t.wait == nil || t.wait.routine {
		return false
	}
	if t.wait.own || r.isOverdue(t) || !r.hasConverged(t) {
		return true
	}
	if _, owed := r.Store.Notification(t.target); !owed && !t.wait.notified {
		return false
	}
	return slices.ContainsFunc(r.notifiers(t), func(other *task) bool { return !r.hasConverged(other) }) ||
		slices.ContainsFunc(r.pruned, func(other *task) bool { return other.applied && r.notifies(other, t) })
}

// isOverdue reports whether an earlier run has left t's own change waiting.
func (r *run) isOverdue(t *task) bool { return r.converged()[string(t.Address)+waitSuffix] != "" }

// ownWaiter returns the first step before position whose own change waits, or nil.
func (r *run) ownWaiter(position int) *task {
	if i := slices.IndexFunc(r.waiters, func(t *task) bool { return t.position < position && r.isOwn(t) }); i >= 0 {
		return r.waiters[i]
	}
	return nil
}

// awaitedBy returns the step whose change t's must not come before, or nil. What has converged
// before is still repaired, and started if it is down.
func (r *run) awaitedBy(t *task, turn step.Turn, change step.Change) *task {
	other := t.behind
	if other == nil || r.takesBack(t) {
		return nil
	}
	putsToWork := len(t.touches()) == 0 || turn.Notified || change.Action == step.Refresh
	if change.Urgent && r.converged()[string(t.Address)] != "" || !putsToWork && r.hasConverged(t) {
		return nil
	}
	return other
}

// prerequisite returns a step that t builds on, and whose own change waits.
func (r *run) prerequisite(t *task) *task {
	if r.waiters == nil {
		return nil
	}
	for _, other := range r.waiters {
		builds := slices.Contains(t.DependsOn, other.Step) || other.position < t.position && (other.waits() || t.reliesOn(other))
		if builds && other != t && r.isOwn(other) {
			return other
		}
	}
	// A step in between may have nothing to change.
	for _, needed := range r.dependencies(t) {
		if needed.behind != nil {
			return needed.behind
		}
	}
	return nil
}

// mayPassLater holds a new step that cannot even be checked before a change that waits.
func (r *run) mayPassLater(t *task, err error) bool {
	other := t.behind
	if errors.Is(err, step.ErrMissing) {
		other = cmp.Or(other, r.ownWaiter(t.position))
	}
	if other == nil || r.hasConverged(t) {
		return false
	}
	r.putOff(t, wait{own: true}, waitsFor(other))
	return true
}

func waitsFor(other *task) string { return "it waits for the change of " + string(other.Address) }

// excuseFor returns the step whose change a check may be failing for want of, or nil. Only
// a check that has never passed as it is now has that excuse.
func (r *run) excuseFor(check *task) *task {
	if i := slices.IndexFunc(r.waiters, r.rebootsToTakeBack); i >= 0 {
		return r.waiters[i]
	}
	position := len(r.tasks)
	if check.waits() {
		position = check.position
	}
	other := r.ownWaiter(position)
	if other == nil || r.Definition != nil && r.converged()[string(check.Address)] == r.definitionOf(check) {
		return nil
	}
	return other
}

func (r *run) rebootsToTakeBack(t *task) bool { return t.wait != nil && t.wait.last && r.takesBack(t) }

// tryExcused gives a check that has an excuse one try, since waiting would not help.
func (r *run) tryExcused(ctx context.Context, check, excuse *task) {
	r.announce(check)
	ctx, cancel := context.WithTimeout(ctx, min(check.Timeout, minCheckTime))
	defer cancel()
	check.result, check.err, check.wait = OK, nil, nil
	if _, err := check.Impl.Check(ctx, r.Host, step.Turn{Memo: r.Store.Memo(check.Kind.Name)}); err != nil {
		r.putOff(check, wait{own: true}, "it is judged after the change of "+string(excuse.Address))
	}
}

// end gives the steps that end a run their last turn. A host on which something has just
// failed may not come back from a reboot, so it gets none.
func (r *run) end(ctx context.Context) {
	failing := r.stopped || r.refusal != nil || r.anyBlocked() || slices.ContainsFunc(r.tasks, func(t *task) bool { return t.crash != nil })
	for _, t := range r.tasks {
		if !t.Kind.EndsRun || t.result != OK && (t.wait == nil || !t.wait.last) || failing && !r.rebootsToTakeBack(t) {
			continue
		}
		before := t.wait
		if before != nil {
			before.own = r.isOwn(t)
		}
		t.result, t.err, t.action, t.changes, t.isLast = "", nil, "", nil, true
		r.announce(t)
		r.turn(ctx, t)
		// Its change is not over until the host is back, so a step that has made it still waits.
		r.rebooting = r.rebooting || t.applied && !r.Plan
	}
}

// mayWait is false for the many hosts whose runs need not look for changes that wait.
func (r *run) mayWait() bool {
	return r.waiters != nil || slices.ContainsFunc(r.tasks, func(t *task) bool { return t.Disruptive })
}

// noteWaits adds to known which steps' own changes wait.
func (r *run) noteWaits(known state.Definitions) {
	for _, t := range r.waiters {
		if t.wait != nil {
			t.wait.own = r.isOwn(t)
		}
	}
	for _, t := range r.tasks {
		key := string(t.Address) + waitSuffix
		r.hasWaited = r.hasWaited || known[key] != ""
		if t.wait != nil && t.wait.own {
			known[key], r.hasWaited = "yes", true
		} else if t.result != "" && !t.blocked() && (t.result != Held || t.wait != nil) {
			delete(known, key)
		}
	}
}

// isWaiting also counts a change that the run did not get to.
func (r *run) isWaiting() bool {
	return r.mayWait() && (slices.ContainsFunc(r.pruned, r.isOwn) || slices.ContainsFunc(r.tasks, func(t *task) bool { return !t.Kind.HealthCheck && r.isOverdue(t) }))
}

// hasRun reports whether nothing has kept t from doing its work, short of a pause.
func (t *task) hasRun() bool { return t.result != "" && !t.blocked() && t.wait == nil }

// isWell reports whether the run has found the host whole after whatever disrupted it.
func (r *run) isWell() bool {
	return r.Only == nil && r.interruption == nil && len(r.deferred) == 0 && !slices.ContainsFunc(slices.Concat(r.tasks, r.pruned), func(t *task) bool {
		if t.Kind.HealthCheck {
			return t.result != OK
		}
		return (t.Disruptive || t.Kind.Rollback.Condemns) && t.blocked()
	})
}
