// Package deploy is a run, as a row of stages. Each takes values and returns one:
//
//	Resolve -> Compile -> Apply -> Evaluate -> Roll back -> Report
//
// What must outlast a kill is in the state before the next stage begins. The package
// knows nothing of the daemon, which calls it and reads its result.
package deploy

import (
	"context"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/kept"
	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A Mode says what a run may change.
type Mode int

const (
	// Enforce changes the host.
	Enforce Mode = iota
	// Observe is a run under mode = "report". It only plans, but it obeys pauses, is
	// recorded and is published like any other.
	Observe
	// Plan is the plan command, which leaves nothing behind but caches.
	Plan
)

// Memory is what a caller that makes run after run carries over. The zero value is
// for a single run.
type Memory struct {
	// Kept, if set, holds the compiled steps in place of the state directory.
	Kept *kept.Cache
	// Poll may leave out the pull of a source that keeps failing.
	Poll revision.Poll
	// PullLimit, if set, ends a pull that keeps an enforced revision waiting for longer.
	PullLimit time.Duration
	// RunDue, if set, lets a newer revision end a slow step. It is asked while there is one,
	// from another goroutine, and says yes once for each run that would have begun.
	RunDue func() bool
	// Overtaken says that the run before was ended so.
	Overtaken bool
	// Failing has a hold for each step that failed in the earlier runs of FailingRevision.
	Failing         map[string]engine.Hold
	FailingRevision string
	// StaleConfig says that the run goes by an earlier agent config, since the one
	// on disk does not work.
	StaleConfig bool
	// Stop, once closed, ends the run after the current step.
	Stop <-chan struct{}
	// RollingBack, if set, is told of a rollback as it begins.
	RollingBack func(failed, good string)
}

// A Result is how a run went.
type Result struct {
	Report *report.Report
	// Outcome is that of the revision in the report.
	Outcome engine.Outcome
	// Abandoned says that the run was stopped before it had done anything, which says
	// nothing about the host.
	Abandoned bool
	// Overtaken says that the run gave way to a newer revision.
	Overtaken bool
	// Recorded says that status and history now show the run.
	Recorded bool
}

// Run pulls the source and converges the host to it, or plans to.
func Run(ctx context.Context, env *runenv.Env, mode Mode, memory Memory) Result {
	started := time.Now()
	if mode == Enforce && env.Settings.ReportOnly {
		mode = Observe
	}
	d, err := open(ctx, env, mode, memory)
	var done stages
	if err == nil {
		done, err = d.converge(ctx)
		d.forgetRemovedFacts(ctx, done)
	}
	return d.report(ctx, started, done, err)
}

// stages holds what each stage has returned. One that was not reached left its zero value.
type stages struct {
	candidate revision.Candidate
	// newest is the try of the newest revision that the host may take, and good that
	// of the good revision after a rollback.
	newest, good attempt
	// deferred is the work that the steps of a rollback have put off.
	deferred []step.Deferred
}

// An attempt is one revision on its way through Compile, Apply and Evaluate.
type attempt struct {
	target  target
	applied applied
	// startsOver says that a late failure was put down to an export, so the soak begins again.
	startsOver bool
	verdict    verdict
}

// converge is the outline of a run. An error, or an interruption, ends it early.
func (d *deployment) converge(ctx context.Context) (done stages, err error) {
	// A rollback that was cut short comes first, since what it has left may be in the way of the pull.
	if done.deferred, err = d.resumeRollback(ctx); err != nil {
		return done, err
	}
	d.adopt(ctx)

	done, err = d.tryNewest(ctx, done)
	if err == nil && done.newest.verdict.reprieved && !done.newest.applied.changed {
		// The outage is over, and the run has nothing else to report.
		done, err = d.tryNewest(ctx, done)
	}

	// A revision that has failed is taken back, and the good one runs in its place. If that
	// is on probation and fails the same check, it goes the same way.
	for last := done.newest; err == nil && last.verdict.rejected; last = done.good {
		var deferred []step.Deferred
		deferred, err = d.rollBack(ctx, last.target.compiled)
		done.deferred, done.good = append(done.deferred, deferred...), attempt{}
		if err == nil {
			done.good, err = d.try(ctx, d.guard(ctx, revision.Candidate{}, d.compileGood(ctx)))
		}
	}
	return done, err
}

// tryNewest takes the newest revision that the host may, as far as its verdict.
func (d *deployment) tryNewest(ctx context.Context, done stages) (stages, error) {
	done.candidate = d.resolve(ctx)
	taken, err := d.take(done.candidate, d.guard(ctx, done.candidate, d.compile(ctx, done.candidate)))
	done.newest = attempt{target: taken}
	if err == nil && taken.compiles() {
		done.newest, err = d.try(ctx, taken)
	}
	return done, err
}

// try is Apply and Evaluate.
func (d *deployment) try(ctx context.Context, t target) (tried attempt, err error) {
	tried.target = t
	if tried.applied, err = d.apply(ctx, t); err == nil {
		tried, err = d.suspectExports(ctx, tried)
	}
	if err == nil {
		good := d.ledger.RollbackState().Good
		tried.verdict, err = d.evaluate(ctx, tried.target, tried.applied)
		tried.verdict.unwell = tried.verdict.unwell || tried.startsOver
		d.acceptExports(tried, good)
	}
	return tried, err
}
