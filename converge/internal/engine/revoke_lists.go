package engine

import (
	"context"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// revokeInLists gives a turn to the steps that a failure or a wait has kept from changing or removing
// a list of keys or of sudo rules, since that is how many configs end someone's access.
func (r *run) revokeInLists(ctx context.Context) {
	for _, t := range r.listsToChange(ctx) {
		if r.interrupted(ctx) {
			return
		}
		if r.lacksSupport(t) || r.wouldLeaveNoLogin(t) {
			continue
		}
		r.announce(t)
		t.result, t.err, t.wait = OK, nil, nil
		if err := r.changeList(ctx, t); err != nil {
			t.result, t.err = Failed, err
			return
		}
	}
}

// listsToChange returns no step if another has yet to grant something, or has failed to:
// that may be what was to take the place of the access that would end.
func (r *run) listsToChange(ctx context.Context) (due []*task) {
	if r.ListsAccess == nil || r.Host.Fallback {
		return nil
	}
	for _, t := range r.tasks {
		if t.excluded || t.hasRun() || !t.touchesAny(r.isList) {
			continue
		}
		if t.result == Failed {
			return nil
		}
		switch change, err := r.inspect(ctx, t, t.Timeout); {
		case err == nil && change.Action == "":
		case err != nil, change.Action == step.Create, t.Kind.Rollback.Policy != step.Journaled:
			return nil
		case !r.isHeld(t):
			due = append(due, t)
		}
	}
	return due
}

func (r *run) isList(thing step.Thing) bool {
	return thing.Type == step.PathThing && r.ListsAccess(thing.Name)
}

// lacksSupport reports whether t depends on a step that has not converged, or relies on one that failed.
func (r *run) lacksSupport(t *task) bool {
	return slices.ContainsFunc(r.dependencies(t), func(other *task) bool { return other.result == "" || other.blocked() }) ||
		slices.ContainsFunc(r.tasks, func(other *task) bool { return other.result == Failed && t.reliesOn(other) })
}

func (r *run) changeList(ctx context.Context, t *task) error {
	ctx, cancel := context.WithTimeoutCause(ctx, t.Timeout, timeoutError(t.Timeout))
	defer cancel()
	turn := step.Turn{Address: string(t.Address), Digest: t.digest, Memo: r.Store.Memo(t.Kind.Name)}
	change, err := r.check(ctx, t, turn)
	if err != nil || change.Action == "" {
		return err
	}
	return r.apply(ctx, t, turn, change)
}
