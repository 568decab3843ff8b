package deploy

import (
	"context"
	"slices"
	"strings"
	"syscall"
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
	// unwell says that a check or a service failed.
	unwell bool
	// rejected says that the revision is to be rolled back.
	rejected bool
	// restored says that the run has ended a rollback.
	restored bool
	// rebootsBack says that the rollback needs a reboot, and is judged by the run after that.
	rebootsBack bool
	// reprieved says that a check passes again for which a newer revision was waiting.
	reprieved bool
}

// evaluate is the Evaluate stage. It has rollback.History.Judge decide what becomes of the
// target, and stores that. Only a whole run that may change the host is judged.
func (d *deployment) evaluate(ctx context.Context, t target, done applied) (verdict, error) {
	if d.mode != Enforce || t.only != nil {
		return verdict{}, nil
	}
	if t.pinned {
		return evaluatePinned(t, done), nil
	}
	stored := d.ledger.RollbackState()
	if !t.compiles() {
		// Only the good revision can arrive without having compiled, which counts as its failure.
		if ctx.Err() != nil {
			return verdict{}, nil
		}
		return d.judge(stored, uncompiled(stored))
	}
	restored := stored.Phase == rollback.Restoring
	if restored && done.outcome.Rebooting {
		return verdict{rebootsBack: true}, nil
	}
	if restored {
		stored.Summary.NotReverted = undo.StillLeft(stored.Summary.NotReverted, t.compiled.Desired.Steps, done.outcome)
	}
	run := d.timed(runOf(t, done), t.compiled.Desired, stored)
	if len(run.Failures)+len(stored.Crashes) > 0 || restored || d.ledger.NeedsProbe() {
		stored = d.checkFallback(stored, run.Revision)
	}
	if run.Revision != stored.Good {
		run.Accounts = undo.AccessDigests(t.compiled.Desired.Steps, d.store.Key())
	}
	run, err := d.lifeline(ctx, stored, run, t.compiled.Desired.Lifeline)
	if err != nil {
		return verdict{restored: restored}, err
	}
	judged, err := d.judge(stored, run)
	judged.restored, judged.unwell = restored, run.Cause == rollback.Health
	if err == nil && done.outcome.Rebooting && t.hasLifeline() && d.ledger.RollbackState().ChangesLate(run.Revision) {
		err = d.ledger.OweProbe() // only the next boot shows whether the reboot cuts the host off
	}
	return judged, err
}

// runOf sorts the steps of an outcome by what became of them.
func runOf(t target, done applied) rollback.Run {
	outcome := done.outcome
	run := rollback.Run{Revision: t.record.Snapshot(), Changed: done.changed, Converged: outcome.Error == "", Passed: make([]string, 0, len(outcome.Steps))}
	run.Waiting = outcome.Waiting
	var checks []string
	for _, s := range t.compiled.Desired.Steps {
		if s.Kind.HealthCheck {
			checks = append(checks, string(s.Address))
		}
		if s.Kind.HealthCheck || s.Kind.Rollback.Condemns {
			run.Watched = append(run.Watched, string(s.Address))
		}
	}
	for _, s := range outcome.Steps {
		switch s.Result {
		case engine.Failed:
			isHealth, crash := slices.Contains(run.Watched, s.Address), slices.Contains(outcome.Crashed, s.Address)
			run.Failures = append(run.Failures, rollback.Failure{Address: s.Address, Reason: firstLine(s.Address + ": " + s.Error), Health: isHealth, Crash: crash})
			run.Converged = run.Converged && (crash || slices.Contains(checks, s.Address))
			run.NoRoom = run.NoRoom || strings.Contains(s.Error, syscall.ENOSPC.Error()) || strings.Contains(s.Error, syscall.EDQUOT.Error())
		case engine.Skipped:
			run.Converged = run.Converged && slices.Contains(checks, s.Address)
			run.Unjudged, run.Unchecked = append(run.Unjudged, s.Address), run.Unchecked || slices.Contains(run.Watched, s.Address)
		case engine.Held:
			run.Unjudged = append(run.Unjudged, s.Address)
		default:
			run.Passed = append(run.Passed, s.Address)
		}
	}
	if outcome.Error != "" {
		run.Failures = append(run.Failures, rollback.Failure{Address: rollback.WholeRun, Reason: firstLine(outcome.Error)})
	}
	switch {
	case slices.ContainsFunc(run.Failures, func(f rollback.Failure) bool { return f.Health }):
		run.Cause = rollback.Health
	case len(run.Failures) > 0:
		run.Cause = rollback.Step
	}
	return run
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// uncompiled is the run of a good revision that does not compile. It says nothing of any step.
func uncompiled(stored state.RollbackState) rollback.Run {
	run := rollback.Run{Revision: stored.Good, Cause: rollback.Step, Unchecked: true, At: now()}
	run.Watched, run.Unjudged = stored.Watched, slices.Concat(stored.Failing, stored.Suspects)
	if stored.Healthy {
		run.Failures = []rollback.Failure{{Address: rollback.WholeRun}}
	}
	return run
}

// judge stores the verdict on a run.
func (d *deployment) judge(before state.RollbackState, run rollback.Run) (judged verdict, err error) {
	stored := before
	stored.History = before.Judge(run, time.Now().UTC().Truncate(time.Second))
	if stored.MustRollBack() {
		err := d.reject(before, stored)
		return verdict{health: report.Bad, rejected: err == nil}, err
	}
	judged = verdict{health: report.Bad, reprieved: before.Rejected.Waiting && !stored.Rejected.Waiting && run.Revision == before.Good}
	if run.Cause == rollback.None {
		judged.health = report.Good
	}
	switch {
	case run.Revision != before.Good && d.source.IsTrial():
		return judged, nil // what is only tried with --ref never becomes the good revision
	case stored.Good != before.Good:
		stored.Postponed = state.Postponed{}
		err = d.undoer().Settle(stored, state.Intent{})
	case run.Cause == rollback.None && len(d.ledger.Changes()) > 0:
		err = d.undoer().Settle(stored, state.Intent{}) // the source is back at the good revision
	default:
		err = d.ledger.SaveRollbackState(stored)
	}
	if err == nil && len(stored.Probations) < len(before.Probations) {
		// The journals hold old secrets, which must not wait for the source to answer.
		if _, err := d.store.TrimRollbacks(); err != nil {
			d.env.Warn(err.Error())
		}
	}
	return judged, err
}

// reject stores that a rollback is due. The host enforces the good revision from that moment.
func (d *deployment) reject(before, stored state.RollbackState) error {
	position := d.ledger.Position()
	enforced, _ := position.Revisions.Find(d.source.Identity())
	if stored.Ahead.Own == enforced.Snapshot() {
		stored.Ahead.Own = stored.Good // which must not grant again what a pin has revoked, either
	}
	position.Rollback, position.Revisions = stored, position.Revisions.Enforcing(enforced.WithoutTrial().At(stored.Good))
	if probation, _ := before.Probation(); stored.Good != before.Good {
		return d.ledger.Reopen(position, probation.Journal)
	}
	return d.ledger.SavePosition(position)
}
