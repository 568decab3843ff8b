package deploy

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/source"
)

const deferredTimeout = time.Minute

// report is the Report stage. err is what ended the run early, if anything did.
func (d *deployment) report(ctx context.Context, started time.Time, done stages, err error) Result {
	run := d.settleDisruptions(ctx, d.summarize(started, done, err))
	if run.Paused {
		d.env.Warn("the host is " + cmp.Or(d.interrupts.Paused(""), "paused"))
	} else if d.mode == Enforce && run.Desired != nil {
		closeCredentials(d.env, run.Desired)
	}
	report.SaveOutputs(d.env, d.owner(), run)

	recorded := d.mode != Plan && d.env.Locked()
	if recorded && d.speaksForHost(ctx, run) {
		if err := d.publishExports(ctx, run); err != nil {
			run.Errors = append(run.Errors, err.Error())
		}
		if err := d.member.Publish(ctx, run, d.compiler.Scope(), d.interrupts); err != nil {
			run.Errors = append(run.Errors, err.Error())
		}
		if err := d.durable.SaveRollout(d.member.Memory()); err != nil {
			d.env.Warn("cannot save the state of the rollout: " + err.Error())
		}
		run.Ring = d.member.Memory().Policy.Ring
	}

	run.Warnings = d.env.Warnings()
	result := Result{Report: report.New(run), Outcome: run.Outcome}
	result.Abandoned = d.interrupts.Stopping() && run.Status() == report.Failed && run.Changed() == 0 && result.Report.Failed == 0 && !run.Restored
	result.Overtaken = errors.Is(err, runenv.ErrOvertaken)
	result.Recorded = recorded && !result.Abandoned
	var withdraw func()
	if result.Recorded {
		withdraw = report.Record(d.env, result.Report, run.Restored)
	} else if recorded {
		d.env.State.DiscardReport()
	}
	// What a rejected revision asked of the agent's own unit goes with it.
	deferred := slices.Concat(done.deferred, run.Outcome.Deferred)
	recordedError := result.Report.Error
	succeeded := run.Verdict == report.Good || run.Status() == report.Converged || done.newest.verdict.rebootsBack || done.good.verdict.rebootsBack
	runDeferred(ctx, d.env, deferred, succeeded, result.Report)
	if result.Recorded && result.Report.Error != recordedError {
		withdraw()
		report.Record(d.env, result.Report, run.Restored)
	}
	return result
}

// summarize tells of the revision that the host ends on.
func (d *deployment) summarize(started time.Time, done stages, err error) report.Run {
	run := newRun(started, d.compiler.Scope(), d.mode)
	run.ReportOnly = d.env.Settings.ReportOnly
	run.Held, run.Rollback = done.candidate.Offer.Held, d.ledger.RollbackState()
	if run.Pin = done.candidate.PinnedBy; d.pin != nil {
		run.Pin = &d.pin.Pin // also in a run that ended before its Resolve stage
	}
	if run.Pin != nil {
		run.Rollback = state.RollbackState{} // it is about revisions that the host does not run now
	}
	run.ProbationLeft = probationLeft(run.Rollback)
	if done.candidate.SourceErr != nil {
		run.SourceError, run.Refused = done.candidate.SourceErr.Error(), source.RefusedRevision(done.candidate.SourceErr)
	}
	run.Diagnostics = runenv.AddDiagnostics(done.newest.target.diagnostics, done.good.target.diagnostics)

	last := done.newest
	run.Revision = last.target.record.Revision
	if last.verdict.rejected {
		run.RejectedSteps = slices.DeleteFunc(slices.Clone(last.applied.outcome.Steps), func(s engine.StepReport) bool {
			return s.Result == engine.OK || s.Result == engine.Skipped
		})
		last, run.Revision = done.good, run.Rollback.Good.ID
	}
	run.Desired, run.Verdict, run.Restored = last.target.compiled.Desired, last.verdict.health, last.verdict.restored
	run.Unwell = last.verdict.unwell
	run = withOutcome(d.env, run, slices.Concat(last.target.errors, last.unmeant(), exportFaults(d.env, d.exports, run.Desired)), last.applied.outcome, err)
	if run.Paused && run.Revision == "" {
		enforced, _ := d.store.Revisions().Find(d.source.Identity())
		run.Revision = enforced.Revision
	}
	run.Commits = d.source.Captions(namedRevisions(run, done.candidate.Offer.Tree.Revision)...)
	return run
}

// namedRevisions returns those that the reports of a run speak of. One that was offered
// and is not enforced has failed, or does not compile.
func namedRevisions(run report.Run, offered string) []string {
	revisions := []string{run.Revision, offered}
	if run.Held != nil {
		revisions = append(revisions, run.Held.Revision)
	}
	if run.AvoidsRevision() {
		revisions = append(revisions, run.Rollback.Rejected.Revision.ID)
	}
	return revisions
}

// speaksForHost reports whether the fleet is to hear of a run. Part of a run says
// nothing of a revision.
func (d *deployment) speaksForHost(ctx context.Context, run report.Run) bool {
	stoppedEarly := ctx.Err() != nil || run.Verdict == report.Unjudged && d.interrupts.Stopping()
	return !d.source.Foreign() && len(d.env.Options.Only) == 0 && !stoppedEarly
}

func newRun(started time.Time, scope hieradata.Scope, mode Mode) report.Run {
	hostname, _ := os.Hostname()
	return report.Run{Host: cmp.Or(scope.Hostname(), hostname), Started: started, Duration: time.Since(started), DryRun: mode != Enforce}
}

// withOutcome adds the engine's outcome to a run, with the errors from before it, and
// the one that ended the run.
func withOutcome(env *runenv.Env, run report.Run, before []error, outcome engine.Outcome, last error) report.Run {
	run.Outcome = outcome
	for _, err := range before {
		run.Errors = append(run.Errors, env.Secrets.Redact(err.Error()))
	}
	if outcome.Error != "" {
		run.Errors = append(run.Errors, outcome.Error)
	}
	run.Paused = errors.Is(last, runenv.ErrPaused)
	if last != nil && !run.Paused {
		run.Errors = append(run.Errors, env.Secrets.Redact(last.Error()))
	}
	return run
}

// runDeferred does the work that steps put off because it may end the agent. Even a
// run that was cut short does it.
func runDeferred(ctx context.Context, env *runenv.Env, deferred []step.Deferred, succeeded bool, finished *report.Report) {
	for _, work := range deferred {
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), deferredTimeout)
		if err := work(limited, succeeded); err != nil {
			report.Fail(finished, env.Secrets.Redact(err.Error()))
		}
		cancel()
	}
}
