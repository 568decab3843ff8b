package engine

import (
	"context"
	"errors"

	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A member is a step whose file is written in a group.
type member struct {
	*task
	change step.Change
}

// groupWrites returns a change that writes t's file and those of the steps that follow it, with
// one transaction and a few syncs for them all. Each of those still has its own turn, which
// finds the work done. A step whose file the group could not write then does so alone, and says why it fails.
func (r *run) groupWrites(ctx context.Context, t *task, change step.Change) step.Change {
	// Only what a rollback needs makes a single write dear.
	if !r.Undoable || !change.Groupable || t.batched || t.alone || t.position >= len(r.tasks) || r.barriers != nil {
		return change
	}
	members := r.gatherWrites(ctx, member{t, change})
	for _, m := range members {
		m.alone = true // so that none is tried in a second group
	}
	if len(members) < hostfs.MinGroup {
		return change
	}
	joint := change
	joint.Apply = func(ctx context.Context) error {
		written, err := r.writeGroup(ctx, members)
		if written == 0 && err == nil {
			return change.Apply(ctx)
		}
		return err
	}
	return joint
}

// gatherWrites returns first and the steps after it that have a file to write. It stops at
// the first step that would do anything else in its turn.
func (r *run) gatherWrites(ctx context.Context, first member) []member {
	t, members := first.task, []member{first}
	defer func() { r.current = t }()
	for _, next := range r.tasks[t.position+1 : min(t.position+hostfs.MaxGroup, len(r.tasks))] {
		if ctx.Err() != nil || !r.mayShareChange(next, t) || next.alone || r.repairsDrift(next) != r.repairsDrift(t) {
			break
		}
		r.current = next
		change, err := r.check(ctx, next, step.Turn{Address: string(next.Address), Memo: r.Store.Memo(t.Kind.Name)})
		if err == nil && change.Action == "" {
			continue
		}
		if err != nil || !change.Groupable || next.forbids(change) != nil {
			break
		}
		members = append(members, member{next, change})
	}
	return members
}

// writeGroup returns how many of members have their files, counted from the first. That
// one's intent is stored already.
func (r *run) writeGroup(ctx context.Context, members []member) (written int, err error) {
	group := r.Host.FS.BeginGroup()
	defer group.Close()
	staged := r.stageWrites(ctx, members)
	if len(staged) == 0 {
		return 0, nil
	}
	followers := staged[1:]
	intents := make([]state.Intent, len(followers))
	for i, m := range followers {
		intents[i] = r.intent(m.task, m.change)
	}
	withdrawFrom, err := r.Store.BeginAll(intents)
	if err != nil {
		return 0, step.Untouched(err)
	}
	written, err = group.Commit()
	done := max(written-1, 0)
	for _, m := range followers[:done] {
		m.note(m.change, r.Patches)
		m.batched = true
	}
	return written, errors.Join(err, withdrawFrom(done))
}

// stageWrites returns the members before the first that fails, since that may stop the run.
func (r *run) stageWrites(ctx context.Context, members []member) []member {
	defer func() { r.current = members[0].task }()
	for i, m := range members {
		r.current = m.task
		if ctx.Err() != nil || m.change.Apply(ctx) != nil {
			return members[:i]
		}
	}
	return members
}
