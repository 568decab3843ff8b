package converge

import (
	"context"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// owed returns what the restored files owe: the refreshes that their change did,
// and those that the good revision ties to them.
func (u *undoing) owed(ctx context.Context) (owed state.Intent) {
	earlier := u.history.Postponed
	notified := slices.Clone(earlier.Notify)
	owed.Causes, owed.Chores = earlier.Causes, earlier.Chores
	for _, change := range u.changes {
		if undoingOf(u.kindOf(change)) == step.Journaled {
			notified = append(notified, change.Notify...)
			owed.Causes, owed.Chores = append(owed.Causes, change.Causes...), append(owed.Chores, change.Chores...)
			owed.Creates = append(owed.Creates, change.Owned...)
		}
	}
	declared := map[string]bool{}
	good := u.compileQuietly(ctx, u.history.Good)
	if good != nil {
		notified = append(notified, engine.NotifiedBy(good.Steps, slices.Concat(u.restored, u.awaiting))...)
		for _, s := range good.Steps {
			declared[engine.Target(s)] = true
		}
	}
	var strays []string
	for _, target := range slices.Compact(slices.Sorted(slices.Values(notified))) {
		if declared[target] || good == nil {
			owed.Notify = append(owed.Notify, target)
		}
		refreshed := slices.ContainsFunc(u.changes, func(c state.Change) bool { return c.Target == target && !started(c) })
		if !declared[target] && (refreshed || slices.Contains(earlier.Strays, target)) {
			strays = append(strays, target)
		}
	}
	_, refreshes := u.strayRefreshes(ctx, strays)
	for _, s := range refreshes {
		u.after.Strays = append(u.after.Strays, engine.Target(s))
	}
	owed.Notify = append(owed.Notify, u.after.Strays...)
	return owed
}

// started reports whether a change started a unit, which the rollback has stopped again.
func started(change state.Change) bool {
	return slices.ContainsFunc(change.Fields, func(field state.Field) bool { return field.To == "running" })
}

// refreshStrays makes the refreshes that a rollback owes and that the good revision
// has no step for: a commit may bring both a file and the reload that puts it to work.
func (p *pipeline) refreshStrays(ctx context.Context) (done bool, err error) {
	after := &p.history.Aftermath
	if len(after.Strays) == 0 {
		return true, nil
	}
	rejected, refreshes := p.strayRefreshes(ctx, after.Strays)
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	outcome := p.runApart(ctx, rejected, refreshes)
	if outcome.Interruption != nil {
		return false, nil
	}
	for _, s := range outcome.Steps {
		if s.Error != "" {
			after.Left = append(after.Left, state.Left{What: s.Address, Why: "its refresh was not made again: " + s.Error})
		}
	}
	after.Strays = nil
	err = p.ledger.SaveHistory(p.history)
	return err == nil, err
}

// strayRefreshes returns the rejected revision, and those of its steps for targets
// that can be made to refresh and do nothing else.
func (p *pipeline) strayRefreshes(ctx context.Context, targets []string) (rejected *compiledTree, refreshes []*desired.Step) {
	if len(targets) == 0 {
		return nil, nil
	}
	if rejected = p.compileQuietly(ctx, p.history.Rejected.Revision); rejected == nil {
		return nil, nil
	}
	for _, s := range rejected.Steps {
		refresher, ok := s.Impl.(step.Refresher)
		if !ok || !slices.Contains(targets, engine.Target(s)) {
			continue
		}
		if impl := refresher.OnlyRefresh(); impl != nil {
			refresh := *s
			refresh.Impl, refresh.Lenient, refresh.DependsOn, refresh.Notify, refresh.Prune = impl, nil, nil, nil, false
			refreshes = append(refreshes, &refresh)
		}
	}
	return rejected, refreshes
}

// compileQuietly returns a cached revision that is only to be looked at, or nil.
func (p *pipeline) compileQuietly(ctx context.Context, revision rollback.Revision) *compiledTree {
	cached, err := p.cached(state.Enforced{Revision: revision.ID, Path: revision.Path})
	if err != nil {
		return nil
	}
	compiled, _ := p.compile(ctx, cached, toRun)
	if compiled != nil {
		compiled.declarer = p.identity.Declarer
	}
	return compiled
}
