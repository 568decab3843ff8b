package deploy

import (
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/undo"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// rollBack is the Roll back stage. It does nothing unless the state says that a
// rollback is due. rejected is the failed revision, if this run has compiled it.
func (d *deployment) rollBack(ctx context.Context, rejected runenv.Compiled) ([]step.Deferred, error) {
	if d.mode != Enforce {
		return nil, nil
	}
	if rejected.Desired != nil && d.memory.RollingBack != nil {
		d.memory.RollingBack(rejected.Tree.Revision, d.ledger.History().Good.ID)
	}
	return d.undoer().Run(ctx, rejected)
}

func (d *deployment) undoer() undo.Rollback {
	return undo.Rollback{Env: d.env, Store: d.store, Owner: d.owner(), Compiler: d.compiler, Interrupts: d.interrupts}
}
