package engine

import (
	"context"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// batch tries t's change together with those of the steps that follow it, and
// reports whether it did. Each of those still has its own turn, which finds the
// work done, or does it alone if the batch failed. An error is the disk's.
func (r *run) batch(ctx context.Context, t *task) (bool, error) {
	if t.Kind.Batch == nil || t.batched || t.position >= len(r.tasks) || t.Lenient != nil {
		return false, nil
	}
	followers, err := r.gatherBatch(ctx, t)
	if err != nil || len(followers) == 0 {
		return false, err
	}
	if err := r.Host.FS.Sync(); err != nil {
		return false, err
	}
	t.batched = true
	members := []step.Step{t.Impl}
	for _, next := range followers {
		members = append(members, next.Impl)
	}
	if err := t.Kind.Batch(ctx, r.Host, r.Store.Memo(t.Kind.Name), members); err != nil {
		t.warn("changing it together with its neighbours failed, so each is tried alone: " + err.Error())
	}
	r.Host.InvalidateCache()
	return true, nil
}

// gatherBatch stores the intents of the steps after t that can share its batch, and
// returns them.
func (r *run) gatherBatch(ctx context.Context, t *task) ([]*task, error) {
	defer func() { r.current = t }()
	var followers []*task
	for _, next := range r.tasks[t.position+1:] {
		if !r.mayShareChange(next, t) {
			break
		}
		if r.byTarget[next.target][0] != next {
			continue // an earlier step asks for the same
		}
		r.current = next
		change, err := next.Impl.Check(ctx, r.Host, step.Turn{Memo: r.Store.Memo(t.Kind.Name)})
		if err != nil || next.forbids(change) != nil {
			break
		}
		if change.Action == "" {
			continue
		}
		next.note(change, r.Patches)
		if _, err := r.Store.Begin(r.intent(next, change)); err != nil {
			return nil, err
		}
		next.batched = true
		followers = append(followers, next)
	}
	return followers, nil
}

// mayShareChange reports whether next's change may be made in first's turn.
func (r *run) mayShareChange(next, first *task) bool {
	waits := next.excluded || r.isHeld(next) || r.waitsForBarrier(next) || next.blocked() || r.dependsOnBatch(next, first)
	// A rollback makes some disruptive changes without asking, so first's says nothing of next's.
	admitted := r.isDisruptive(first) && !r.Restoring
	needsLeave := r.isDisruptive(next) && !admitted || next.wait != nil || r.prerequisite(next) != nil
	return next.Kind == first.Kind && !waits && !needsLeave && !next.applied && next.Lenient == nil
}

// dependsOnBatch reports whether next depends on a step that has failed, or that would
// be in one batch with it from first on.
func (r *run) dependsOnBatch(next, first *task) bool {
	return slices.ContainsFunc(r.dependencies(next), func(t *task) bool { return t.blocked() || t.position >= first.position })
}

// disownUnreached is disown for the members of a failed batch whose own turn
// never came.
func (r *run) disownUnreached(ctx context.Context) error {
	for _, t := range r.tasks {
		if t.batched && !t.applied {
			r.current = t
			if err := r.disown(ctx, t); err != nil {
				return err
			}
		}
	}
	return nil
}
