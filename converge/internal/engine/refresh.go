package engine

import (
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// notifies reports whether a change by from owes to a refresh.
func (r *run) notifies(from, to *task) bool {
	if to.footprint.Watches == nil && len(from.notify) == 0 || from.target == to.target || from.Kind.HealthCheck || to.Kind.HealthCheck {
		return false
	}
	return slices.Contains(from.notify, to.Step) || to.footprint.Watches != nil && from.touchesAny(to.footprint.Watches)
}

// listeners returns the tasks that a change by t could notify, in order.
func (r *run) listeners(t *task) []*task {
	found := slices.Clone(r.watchers)
	for _, other := range t.notify {
		if named := r.byStep[other]; named != nil {
			found = append(found, named)
		}
	}
	slices.SortFunc(found, func(a, b *task) int { return a.position - b.position })
	return slices.Compact(found)
}

// refreshDue reports whether t is owed a refresh and may have it in this turn.
// One that is put off stays stored, for a later pass or a later run.
func (r *run) refreshDue(t *task) ([]step.Thing, bool) {
	owed, ok := r.Store.Notification(t.target)
	if !ok {
		return nil, false
	}
	notifiers := r.notifiers(t)
	if i := slices.IndexFunc(notifiers, (*task).blocked); i >= 0 {
		t.heldBy = notifiers[i]
		return nil, false
	}
	if r.barriers != nil && !r.Restoring {
		t.heldBy = r.barriers[0]
		return nil, false
	}
	if r.hurried {
		return owed.Causes, true
	}
	// Waiting for those that may still ask makes one refresh serve them all.
	for _, notifier := range notifiers {
		_, alsoOwed := r.Store.Notification(notifier.target)
		if notifier.position > t.position && !notifier.excluded && !r.isHeld(notifier) && notifier.wait == nil && (notifier.result == "" || alsoOwed) {
			t.heldBy, r.waiting = notifier, true
			return nil, false
		}
	}
	// Steps that undo each other never allow a quiet pass, so they cannot
	// restart a service over and over.
	if t.refreshed && !r.settled {
		r.waiting = true
		return nil, false
	}
	return owed.Causes, true
}

// notifiers returns the steps that can notify t, under any of its addresses.
func (r *run) notifiers(t *task) []*task {
	var found []*task
	for _, claimant := range r.byTarget[t.target] {
		for _, other := range r.tasks {
			if r.notifies(other, claimant) {
				found = append(found, other)
			}
		}
	}
	return found
}
