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
	history := d.ledger.History()
	if !t.compiles() { // only the good revision gets here so
		if ctx.Err() != nil {
			return verdict{}, nil
		}
		return d.judge(history, rollback.Run{Revision: history.Good, Cause: rollback.Step})
	}
	restored := history.Phase == rollback.Restoring
	if restored {
		history.Summary.NotReverted = undo.StillLeft(history.Summary.NotReverted, t.compiled.Desired.Steps, done.outcome)
	}
	run := runOf(t, done)
	if run.Revision != history.Good {
		run.Accounts = undo.AccessDigests(t.compiled.Desired.Steps, d.store.Key())
	}
	run, err := d.lifeline(ctx, history, run, t.compiled.Desired.Lifeline)
	if err != nil {
		return verdict{restored: restored}, err
	}
	judged, err := d.judge(history, run)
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

// judge stores the verdict on a run.
func (d *deployment) judge(history state.History, run rollback.Run) (verdict, error) {
	isNew := run.Revision != history.Good
	history.History = history.Judge(run, time.Now().UTC().Truncate(time.Second))
	switch {
	case history.Phase == rollback.Undoing:
		// The host enforces the good revision from the moment of the verdict.
		position := d.ledger.Position()
		enforced, _ := position.Revisions.Find(d.source.Identity())
		position.History, position.Revisions = history, position.Revisions.Enforcing(enforced.At(history.Good))
		err := d.ledger.SavePosition(position)
		return verdict{health: report.Bad, rejected: err == nil}, err
	case run.Cause != rollback.None:
		return verdict{health: report.Bad}, d.ledger.SaveHistory(history)
	case isNew:
		history.Postponed = state.Postponed{}
	case len(d.ledger.Changes()) == 0:
		return verdict{health: report.Good}, d.ledger.SaveHistory(history)
	}
	// After a good run nothing is left to undo.
	return verdict{health: report.Good}, d.undoer().Settle(history, state.Intent{})
}
