package engine

import (
	"context"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// batch makes t's change together with those of the steps that follow it, and
// reports whether it did. Each of those still has its own turn, which finds the
// work done, or does it alone if the batch failed.
func (r *run) batch(ctx context.Context, t *task) (bool, error) {
	if t.Kind.Batch == nil || t.batched || t.position >= len(r.tasks) || t.Lenient != nil {
		return false, nil
	}
	members := []step.Step{t.Impl}
	for _, next := range r.tasks[t.position+1:] {
		if next.Kind != t.Kind || next.excluded || next.blocked() || next.applied || next.Lenient != nil || r.awaits(next, t) {
			break
		}
		r.current = next
		change, err := next.Impl.Check(ctx, r.Host, step.Turn{Memo: r.Store.Memo(t.Kind.Name)})
		if r.current = t; err != nil || next.forbids(change) != nil {
			break
		}
		if change.Action == "" {
			continue
		}
		next.note(change, r.Patches)
		if _, err := r.Store.Begin(r.intent(next, change)); err != nil {
			return false, err
		}
		next.batched = true
		members = append(members, next.Impl)
	}
	if len(members) == 1 {
		return false, nil
	}
	t.batched = true
	return true, t.Kind.Batch(ctx, r.Host, members)
}

// awaits reports whether next depends on a step that has failed, or that would
// be in one batch with it from first on.
func (r *run) awaits(next, first *task) bool {
	return slices.ContainsFunc(r.dependencies(next), func(t *task) bool { return t.blocked() || t.position >= first.position })
}
