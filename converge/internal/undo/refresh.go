package undo

import (
	"context"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// refreshesOwed returns what the restored files owe: the refreshes that their change did,
// and those that the good revision ties to them. orphanedRefreshes are the targets among them that
// only the rejected revision has a step for: a commit may bring both a file and the reload
// that puts it to work.
func refreshesOwed(stored state.RollbackState, changes []change, files restoredFiles, good runenv.Compiled, rejected func() runenv.Compiled) (owed state.Intent, orphanedRefreshes []string) {
	earlier := stored.Postponed
	notified := slices.Clone(earlier.Notify)
	owed.Causes, owed.Triggers = earlier.Causes, earlier.Triggers
	for _, c := range changes {
		if c.changedFiles() || c.reversal.Restores {
			notified = append(notified, c.Notify...)
			owed.Causes, owed.Triggers = append(owed.Causes, c.Causes...), append(owed.Triggers, c.Triggers...)
			owed.Creates = append(owed.Creates, c.Owned...)
		}
	}
	declared := map[string]bool{}
	if good.Desired != nil {
		notified = append(notified, engine.NotifiedBy(good.Desired.Steps, slices.Concat(files.restored(), files.awaitingRoom()))...)
		for _, s := range good.Desired.Steps {
			declared[engine.Target(s)] = true
			// A service that died was started again with the files that made it die.
			if stored.Rejected.InDoubt && slices.Contains(stored.Suspects, string(s.Address)) {
				notified = append(notified, engine.Target(s))
			}
		}
	}
	var undeclared []string
	for _, target := range slices.Compact(slices.Sorted(slices.Values(notified))) {
		if declared[target] || good.Desired == nil {
			owed.Notify = append(owed.Notify, target)
		}
		refreshed := slices.ContainsFunc(changes, func(c change) bool { return c.Target == target && !c.reversal.Stops })
		if !declared[target] && (refreshed || slices.Contains(earlier.OrphanedRefreshes, target)) {
			undeclared = append(undeclared, target)
		}
	}
	if len(undeclared) > 0 {
		for _, s := range refreshSteps(rejected(), undeclared) {
			orphanedRefreshes = append(orphanedRefreshes, engine.Target(s))
		}
	}
	owed.Notify = append(owed.Notify, orphanedRefreshes...)
	return owed, orphanedRefreshes
}

// makeOrphanedRefreshes makes the refreshes that the good revision has no step for.
func (u Undoer) makeOrphanedRefreshes(ctx context.Context, compileRejected func() runenv.Compiled) ([]step.Deferred, error) {
	stored := u.ledger().RollbackState()
	if len(stored.Summary.OrphanedRefreshes) == 0 {
		return nil, nil
	}
	rejected := compileRejected()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	outcome := u.runUnreported(ctx, rejected, refreshSteps(rejected, stored.Summary.OrphanedRefreshes))
	if outcome.Interruption != nil {
		return outcome.Deferred, outcome.Interruption
	}
	for _, s := range outcome.Steps {
		if s.Error != "" {
			left := state.NotReverted{What: s.Address, Why: "its refresh was not made again: " + s.Error}
			stored.Summary.NotReverted = append(stored.Summary.NotReverted, left)
		}
	}
	stored.Summary.OrphanedRefreshes = nil
	return outcome.Deferred, u.ledger().SaveRollbackState(stored)
}

// refreshSteps returns those of the rejected revision's steps for targets that can be
// made to refresh and do nothing else.
func refreshSteps(rejected runenv.Compiled, targets []string) (refreshes []*desired.Step) {
	if rejected.Desired == nil {
		return nil
	}
	for _, s := range rejected.Desired.Steps {
		refreshOnly := s.Kind.Rollback.RefreshOnly
		if refreshOnly == nil || !slices.Contains(targets, engine.Target(s)) {
			continue
		}
		if impl := refreshOnly(s.Impl); impl != nil {
			refresh := *s
			refresh.Impl, refresh.Lenient, refresh.DependsOn, refresh.Notify = impl, nil, nil, nil
			refresh.Prune, refresh.ContinueOnFailure = false, true
			refreshes = append(refreshes, &refresh)
		}
	}
	return refreshes
}
