package deploy

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/converge/internal/undo"
)

// A verdict is what Evaluate returns.
type verdict struct {
	health report.Verdict
	// rejected says that the revision is to be rolled back.
	rejected bool
	// restored says that the run has ended a rollback.
	restored bool
}

// evaluate is the Evaluate stage. It has rollback.History.Judge decide what becomes of the
// target, and stores that. Only a whole run that may change the host is judged.
func (d *deployment) evaluate(ctx context.Context, t target, done applied) (verdict, error) {
	if d.mode != Enforce || t.only != nil {
		return verdict{}, nil
	}
	stored := d.ledger.RollbackState()
	if !t.compiles() {
		// Only the good revision can arrive without having compiled, which counts as its failure.
		if ctx.Err() != nil {
			return verdict{}, nil
		}
		return d.judge(stored, rollback.Run{Revision: stored.Good, Cause: rollback.Step})
	}
	restored := stored.Phase == rollback.Restoring
	if restored {
		stored.Summary.NotReverted = undo.StillLeft(stored.Summary.NotReverted, t.compiled.Desired.Steps, done.outcome)
	}
	run := runOf(t, done)
	if run.Revision != stored.Good {
		run.Accounts = undo.AccessDigests(t.compiled.Desired.Steps, d.store.Key())
	}
	run, err := d.lifeline(ctx, stored, run, t.compiled.Desired.Lifeline)
	if err != nil {
		return verdict{restored: restored}, err
	}
	judged, err := d.judge(stored, run)
	judged.restored = restored
	return judged, err
}

// runOf sums up an outcome by its first failure.
func runOf(t target, done applied) rollback.Run {
	outcome := done.outcome
	run := rollback.Run{Revision: t.record.Snapshot(), Reason: outcome.Error, Changed: done.changed}
	if i := slices.IndexFunc(outcome.Steps, func(s engine.StepReport) bool { return s.Result == engine.Failed }); i >= 0 {
		run.Reason = outcome.Steps[i].Address + ": " + outcome.Steps[i].Error
	}
	run.Reason, _, _ = strings.Cut(run.Reason, "\n")
	switch {
	case outcome.Unhealthy:
		run.Cause = rollback.Health
	case run.Reason != "":
		run.Cause = rollback.Step
	}
	return run
}

// verdictOnTrial is for a revision that is only tried with --ref, and so never becomes the good one.
func verdictOnTrial(run rollback.Run) verdict {
	if run.Cause != rollback.None {
		return verdict{health: report.Bad}
	}
	return verdict{health: report.Good}
}

// judge stores the verdict on a run.
func (d *deployment) judge(stored state.RollbackState, run rollback.Run) (verdict, error) {
	isNew := run.Revision != stored.Good
	stored.History = stored.Judge(run, time.Now().UTC().Truncate(time.Second))
	switch {
	case stored.MustRollBack():
		// The host enforces the good revision from the moment of the verdict.
		position := d.ledger.Position()
		enforced, _ := position.Revisions.Find(d.source.Identity())
		position.Rollback, position.Revisions = stored, position.Revisions.Enforcing(enforced.At(stored.Good))
		err := d.ledger.SavePosition(position)
		return verdict{health: report.Bad, rejected: err == nil}, err
	case isNew && d.source.IsTrial():
		return verdictOnTrial(run), nil
	case run.Cause != rollback.None:
		return verdict{health: report.Bad}, d.ledger.SaveRollbackState(stored)
	case isNew:
		stored.Postponed = state.Postponed{}
	case len(d.ledger.Changes()) == 0:
		return verdict{health: report.Good}, d.ledger.SaveRollbackState(stored)
	}
	// After a good run nothing is left to undo.
	return verdict{health: report.Good}, d.undoer().Settle(stored, state.Intent{})
}
