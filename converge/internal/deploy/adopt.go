package deploy

import (
	"context"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
)

// The longest that an adoption may delay a run, in all and for one step.
const adoptionLimit, adoptionStepLimit = 3 * time.Minute, 30 * time.Second

// adopt goes over the enforced revision once after a migration, so that its steps record
// what the earlier format lacks before a newer revision needs it: a named line's text, a
// named command's definition, whose content a file holds, and what each account was granted.
// It changes nothing on the host, and no failure of it keeps the run from going on.
func (d *deployment) adopt(ctx context.Context) {
	enforced, found := d.store.Revisions().Find(d.source.Identity())
	ledger := d.store.Ledger(enforced.Owner)
	if due, err := ledger.BeginAdoption(); !found || !due || err != nil {
		return
	}
	d.env.Options.Announce("the adoption of the enforced revision", adoptionLimit)
	limited, cancel := context.WithTimeout(ctx, adoptionLimit)
	defer cancel()
	// A compile of its own, since what it reads must not stand for the rest of the run.
	if compiled, err := compileStored(limited, d.env, d.compiler.Scope(), enforced.Snapshot()); err == nil {
		options := d.stepOptions(limited, compiled, enforced.Snapshot(), ledger.RollbackState())
		options.Stop, options.Pruning = d.interrupts.Check, &engine.Pruning{Scope: d.storedScope()}
		engine.Adopt(limited, options, adoptionStepLimit)
	}
	if d.mode == Enforce {
		d.env.FS.StoreAdopted()
	}
	if ctx.Err() == nil && d.interrupts.Check() == nil {
		_ = ledger.EndAdoption() // or else it is repeated, which does no harm
	}
}
