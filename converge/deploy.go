package converge

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

// deploy converges the host to the source, and goes back to the last good
// revision if a new one fails. Package rollback makes the decisions.
func (p *pipeline) deploy(ctx context.Context) (err error) {
	if err := p.watchPauses(); err != nil {
		return err
	}
	if p.identity, err = p.job.identity(); err != nil {
		return err
	}
	p.ledger = p.store.Ledger(p.identity.Declarer)
	p.history = p.ledger.History()
	p.report.history = p.history.History
	defer p.reportHistory()
	if !p.asked && p.paused() != "" {
		p.report.paused = true
		if enforced, err := p.enforcedTree(); err == nil {
			p.report.Revision = enforced.revision
		}
		return nil
	}
	// Before the pull, since what a killed rollback has left may be in its way.
	if done, err := p.undo(ctx); !done {
		return err
	}
	if want, err := p.desiredRevision(ctx); want == nil {
		return err
	}
	owedBefore := len(p.afterwards)
	if err := p.enforce(ctx); err != nil || p.history.Phase != rollback.Undoing || p.plan {
		return err
	}
	p.afterwards = p.afterwards[:owedBefore] // what the revision asked of the agent's own unit goes with it
	return p.rollBack(ctx)
}

// rollBack follows a run whose revision has been rejected, and reports on the
// good revision in its place.
func (p *pipeline) rollBack(ctx context.Context) error {
	if p.daemon != nil { // a single run's report tells of it, in its place
		p.notice(fmt.Sprintf("Revision %.12s failed; going back to %.12s.", p.revision.ID, p.history.Good.ID))
	}
	p.failedTry = slices.DeleteFunc(slices.Clone(p.report.Steps), func(s StepReport) bool {
		return s.Result == engine.OK || s.Result == engine.Skipped
	})
	p.report.forgetOutcome()
	p.enforced, p.report.Revision = nil, p.history.Good.ID
	if done, err := p.undo(ctx); !done {
		return err
	}
	if p.takeCached(ctx, p.history.Good, p.report) != nil {
		return p.enforce(ctx)
	}
	if ctx.Err() != nil {
		return nil
	}
	return p.judge(rollback.Run{Revision: p.history.Good, Cause: rollback.Step})
}

// enforce runs the revision that was taken, and records the verdict.
func (p *pipeline) enforce(ctx context.Context) error {
	want := p.enforced
	options, err := p.options(ctx, want)
	if err != nil {
		return err
	}
	p.history.History = p.history.Begin(p.revision, want.Rollback && p.hasGoodSnapshot())
	if p.history.Rejected == (rollback.Rejection{}) {
		p.history.Aftermath = state.Aftermath{}
	}
	if p.revision != p.history.Good {
		p.history.Postponed.Paths = nil // they are in the journal, which this revision takes over
	}
	if err := p.ledger.SaveHistory(p.history); err != nil {
		return err
	}
	options.Proven, options.Restoring = p.revision == p.history.Good, p.history.Phase == rollback.Restoring
	options.Host.Fallback = options.Proven && p.history.Rejected != (rollback.Rejection{})
	options.Hold = p.holds(ctx, options)
	owedBefore := p.ledger.OwesLifeline()
	if options.Undoable = p.history.CanUndo(p.revision) && !p.plan; options.Undoable {
		options.OwesLifeline = p.report.SourceError == ""
		p.host.Journal = p.journal()
	}
	outcome := engine.Run(ctx, options)
	p.host.Journal = nil
	p.show(want, outcome)
	if p.plan || options.Only != nil || outcome.Interruption != nil {
		return nil
	}
	if options.Restoring {
		p.report.rolledBack = true
		p.noteMended(outcome)
	}
	run := p.runOf(outcome)
	run.Changed = owedBefore || p.report.Changed > 0
	run, interruption, err := p.lifeline(ctx, run)
	if p.report.addInterruption(interruption); interruption != nil || err != nil {
		return err
	}
	return p.judge(run)
}

// hasGoodSnapshot reports whether a new revision has one to go back to.
func (p *pipeline) hasGoodSnapshot() bool {
	good := p.history.Good
	if !p.history.CanUndo(p.revision) {
		return true
	}
	_, err := p.cached(state.Enforced{Revision: good.ID, Path: good.Path})
	if err != nil {
		p.warn("this revision cannot be rolled back, since the last good one is gone: " + err.Error())
	}
	return err == nil
}

func (p *pipeline) journal() *hostfs.Journal {
	return &hostfs.Journal{Dir: p.state.Journal(p.identity.Declarer, p.history)}
}

func (p *pipeline) runOf(outcome engine.Outcome) rollback.Run {
	run := rollback.Run{Revision: p.revision, Reason: outcome.Error}
	if p.revision != p.history.Good {
		run.Accounts = accessDigests(p.enforced.Steps, p.store.Key())
	}
	if i := slices.IndexFunc(outcome.Steps, func(s StepReport) bool { return s.Result == engine.Failed }); i >= 0 {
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

// judge stores the verdict on a run. After a good one nothing is left to undo.
func (p *pipeline) judge(run rollback.Run) (err error) {
	isNew := run.Revision != p.history.Good
	p.history.History = p.history.Judge(run, time.Now().UTC().Truncate(time.Second))
	p.report.judged, p.report.good = true, run.Cause == rollback.None
	if p.report.good && isNew {
		p.history.Postponed = state.Postponed{}
	}
	if p.report.good && (isNew || len(p.ledger.Changes()) > 0) {
		return p.settle(state.Intent{})
	}
	return p.ledger.SaveHistory(p.history)
}

func (p *pipeline) settle(owed state.Intent) error {
	journal := p.journal()
	settled, err := p.ledger.Settle(p.history, owed)
	if err != nil {
		return err
	}
	if p.history = settled; len(settled.Postponed.Paths) > 0 {
		return journal.KeepOnly(settled.Postponed.Paths)
	}
	journal.Discard()
	return nil
}
