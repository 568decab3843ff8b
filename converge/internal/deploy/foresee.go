package deploy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
)

// A daemon gives the whole check of its successor a minute.
const foresightLimit, foresightStepLimit = 25 * time.Second, 10 * time.Second

// Foresee returns an error if this version would fail a step of the enforced revision that
// had converged in the last good run. A host that was failing already passes, since this
// version may be the fix. It changes nothing, runs no command of the config and takes no lock.
func Foresee(ctx context.Context, env *runenv.Env, enforced runenv.Compiled) error {
	store, err := env.State.Peek()
	if err != nil {
		return err
	}
	d := &deployment{env: env, mode: Plan, store: store, source: revision.NewSource(env, store.Revisions()), interrupts: env.WatchInterrupts(nil)}
	record, _ := store.Revisions().Find(d.source.Identity())
	stored := store.Ledger(record.Owner).RollbackState()
	if !stored.Healthy {
		return nil
	}
	if err := d.interrupts.ReadPauses(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, foresightLimit)
	defer cancel()
	refused := engine.Refusals(ctx, d.stepOptions(ctx, enforced, record.Snapshot(), stored), foresightStepLimit)
	if refused != nil && record.Snapshot() != stored.Good {
		// The revision is under way, or has failed. Only the good one's steps are known to have worked.
		var before []engine.StepReport
		if good, err := compileStored(ctx, env, enforced.Scope, stored.Good); err == nil {
			before = engine.Refusals(ctx, d.stepOptions(ctx, good, stored.Good, stored), foresightStepLimit)
		}
		refused = slices.DeleteFunc(refused, func(s engine.StepReport) bool {
			return !slices.ContainsFunc(before, func(b engine.StepReport) bool { return b.Address == s.Address })
		})
	}
	if len(refused) == 0 {
		return nil
	}
	// A daemon shows only the first line.
	lines := make([]string, len(refused))
	for i, s := range refused {
		lines[i] = fmt.Sprintf("%s (%s): %s", s.Address, s.Origin, s.Error)
	}
	return fmt.Errorf("this version would fail what has converged in revision %.12s: %s", record.Revision, strings.Join(lines, "\n"))
}
