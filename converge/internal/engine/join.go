package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A joiner is a step whose edit is made together with an earlier step's.
type joiner struct {
	*task
	withdraw func() error
}

// joinEdits returns a change that makes t's edit of a file, and those of the steps that
// follow it, in one write. Each of those still has its own turn, which finds the work done.
// If one edit undoes another, or the write is refused, each step makes its own edit.
func (r *run) joinEdits(ctx context.Context, t *task, change step.Change) (step.Change, error) {
	if change.Joinable == nil || t.batched || t.alone || t.position+1 >= len(r.tasks) || !r.editsSameFile(r.tasks[t.position+1], t) {
		return change, nil
	}
	draft := r.Host.BeginDraft(change.Joinable)
	joiners, err := r.gatherEdits(ctx, t, draft)
	agree := len(joiners) > 0 && r.haveNothingToDo(ctx, r.tasks[t.position:joiners[len(joiners)-1].position+1])
	draft.Close()
	if !agree {
		return change, errors.Join(err, disband(joiners))
	}
	joint := change
	joint.Apply = func(ctx context.Context) error {
		err := draft.Write()
		if errors.Is(err, step.ErrUntouched) {
			if err := disband(joiners); err != nil {
				return err
			}
			return change.Apply(ctx)
		}
		for _, joined := range joiners {
			joined.batched = true
		}
		return err
	}
	return joint, nil
}

func (r *run) editsSameFile(next, first *task) bool {
	return next.Kind == first.Kind && len(next.footprint.Edits) > 0 && len(first.footprint.Edits) > 0 &&
		next.footprint.Edits[0] == first.footprint.Edits[0]
}

// gatherEdits adds to the draft the edits of the steps after t, and stores their intents. It
// stops at the first step that would do anything else in its turn.
func (r *run) gatherEdits(ctx context.Context, t *task, draft *step.Draft) ([]joiner, error) {
	var joiners []joiner
	for _, next := range r.tasks[t.position+1:] {
		// The journal treats a repair of drift differently, and has one record for the whole write.
		if ctx.Err() != nil || !r.editsSameFile(next, t) || !r.mayShareChange(next, t) || next.alone || r.repairsDrift(next) != r.repairsDrift(t) {
			break
		}
		change, err := r.checkAhead(ctx, next)
		if err == nil && change.Action == "" {
			continue
		}
		if err != nil || !draft.Fits(change.Joinable) || next.forbids(change) != nil {
			break
		}
		withdraw, err := r.Store.Begin(r.intent(next, change))
		if err != nil {
			return nil, errors.Join(err, disband(joiners))
		}
		next.note(change, r.Patches)
		draft.Add(change.Joinable)
		joiners = append(joiners, joiner{next, withdraw})
	}
	return joiners, nil
}

func (r *run) haveNothingToDo(ctx context.Context, tasks []*task) bool {
	return !slices.ContainsFunc(tasks, func(t *task) bool {
		change, err := r.checkAhead(ctx, t)
		return err != nil || change.Action != ""
	})
}

// checkAhead checks t in another step's turn.
func (r *run) checkAhead(ctx context.Context, t *task) (step.Change, error) {
	defer func(current *task) { r.current = current }(r.current)
	r.current = t
	return r.check(ctx, t, step.Turn{Address: string(t.Address), Memo: r.Store.Memo(t.Kind.Name)})
}

// disband leaves the steps as if their turns had not been anticipated.
func disband(joiners []joiner) error {
	var errs []error
	for _, joined := range slices.Backward(joiners) {
		joined.alone, joined.action, joined.changes = true, "", nil
		errs = append(errs, joined.withdraw())
	}
	return errors.Join(errs...)
}
