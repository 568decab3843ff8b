package deploy

import (
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/undo"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// rollBack is the Roll back stage. Evaluate has stored that it is due, so that
// resumeRollback can finish it after a kill.
func (d *deployment) rollBack(ctx context.Context, rejected runenv.Compiled) ([]step.Deferred, error) {
	if d.memory.RollingBack != nil {
		d.memory.RollingBack(rejected.Tree.Revision, d.ledger.RollbackState().Good.ID)
	}
	return d.undoer().Run(ctx, rejected)
}

// resumeRollback does what is left of an earlier run's rollback, which is nearly always nothing.
func (d *deployment) resumeRollback(ctx context.Context) ([]step.Deferred, error) {
	if d.mode != Enforce {
		return nil, nil
	}
	return d.undoer().Run(ctx, runenv.Compiled{})
}

func (d *deployment) undoer() undo.Undoer {
	return undo.Undoer{Env: d.env, Store: d.store, Owner: d.owner(), Compiler: d.compiler, Interrupts: d.interrupts}
}
