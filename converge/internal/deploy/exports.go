package deploy

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/exports"
	"github.com/hpt-agent/hpt-agent/converge/internal/fleet"
	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// compileWithExports compiles a revision with the newest exports that it can take. One
// host's value must neither stop the repair of drift on others, nor count against a revision.
func (d *deployment) compileWithExports(ctx context.Context, record state.Enforced, tree runenv.Tree) runenv.Compiled {
	view := exports.Usual
	if enforced, _ := d.store.Revisions().Find(d.source.Identity()); record.Snapshot() != enforced.Snapshot() {
		view = exports.Latest
	} else if d.ledger.RollbackState().Phase != rollback.Steady {
		view = exports.Used
	}
	defer d.saveExportsRead()
	d.viewExports(view)
	compiled := d.compiler.Compile(ctx, tree)
	if compiled.Desired != nil || compiled.Abandoned || !d.exports.Differs(exports.Used) {
		return compiled
	}
	d.viewExports(exports.Used)
	older := d.compiler.Compile(ctx, tree)
	if older.Desired == nil {
		return compiled
	}
	d.exports.Blame(view, d.env.Secrets.Redact(runenv.FirstError(compiled.Diagnostics)), 0)
	return older
}

func (d *deployment) viewExports(view exports.View) {
	if d.exports.Differs(view) {
		d.compiler.Forget()
	}
	d.exports.Switch(view)
}

// suspectExports ends the Apply stage. If something has failed that did not before, and
// exports have changed, it applies the revision again with earlier ones. The verdict is on that.
func (d *deployment) suspectExports(ctx context.Context, tried attempt) (_ attempt, err error) {
	t := tried.target
	if d.mode != Enforce || !t.compiles() || t.only != nil || len(t.compiled.Desired.Inputs.Exports) == 0 {
		return tried, nil
	}
	// A service that was found dead has died before this run's exports reached it.
	tried, err = d.goBack(ctx, tried, exports.Used, func(f rollback.Failure) bool { return !f.Crash })
	stored := d.ledger.RollbackState()
	if _, onProbation := stored.Probation(); err != nil || t.pinned || !onProbation || t.record.Snapshot() != stored.Good {
		return tried, err
	}
	return d.goBack(ctx, tried, exports.Before, func(f rollback.Failure) bool { return f.Health })
}

// goBack tries an earlier view of the exports, if tried has a new failure that counts.
func (d *deployment) goBack(ctx context.Context, tried attempt, earlier exports.View, counts func(rollback.Failure) bool) (attempt, error) {
	failures := d.newFailures(tried, counts)
	if len(failures) == 0 || !d.exports.Differs(earlier) {
		return tried, nil
	}
	// A host that was taken out stays out, whatever fails without it.
	stored, onlyLeft := d.ledger.RollbackState(), d.exports.OnlyLacks(earlier)
	if onlyLeft && tried.target.pinned {
		return tried, nil
	} else if onlyLeft && tried.target.record.Snapshot() == stored.Good {
		stored.History = stored.Excuse(failures)
		return tried, d.ledger.SaveRollbackState(stored)
	}
	var wait time.Duration
	if earlier == exports.Before {
		// A late failure may take as long to come again, and must have that time without the change.
		stored.History = stored.ProveAgain(now())
		tried.startsOver, wait = true, probationLeft(stored)+time.Minute
		if err := d.ledger.SaveRollbackState(stored); err != nil {
			return tried, err
		}
	}
	failing := d.exports.View()
	again, err := d.reapply(ctx, tried, earlier)
	switch {
	case err != nil:
	case len(d.newFailures(again, counts)) == 0:
		d.exports.Blame(failing, d.env.Secrets.Redact(failures[0].Reason), wait)
	case tried.target.pinned:
		// Under a pin no failure is ever an old one, so the next run would not go forward either.
		return d.reapply(ctx, again, failing)
	}
	return again, err
}

// reapply changes nothing if the revision does not compile with the view.
func (d *deployment) reapply(ctx context.Context, tried attempt, view exports.View) (again attempt, err error) {
	present, again := d.exports.View(), tried
	d.viewExports(view)
	if again.target.compiled = d.compiler.Compile(ctx, tried.target.compiled.Tree); !again.target.compiles() {
		d.viewExports(present)
		return tried, nil
	}
	again.applied, err = d.apply(ctx, again.target)
	first, second := tried.applied.outcome, &again.applied.outcome
	second.Deferred, second.Rebooting = slices.Concat(first.Deferred, second.Deferred), first.Rebooting || second.Rebooting
	again.applied.changed = again.applied.changed || tried.applied.changed
	return again, err
}

func (d *deployment) newFailures(tried attempt, counts func(rollback.Failure) bool) []rollback.Failure {
	failures := d.ledger.RollbackState().Regressions(runOf(tried.target, tried.applied))
	return slices.DeleteFunc(failures, func(f rollback.Failure) bool { return !counts(f) })
}

// acceptExports ends the Evaluate stage. good is the revision that was good before it.
func (d *deployment) acceptExports(tried attempt, good rollback.Revision) {
	if tried.verdict.health == report.Unjudged || tried.verdict.rejected || !tried.target.compiles() || d.source.IsTrial() {
		return
	}
	_, onProbation := d.ledger.RollbackState().Probation()
	d.exports.Accept(exportsRead(tried.target.compiled.Desired), exports.Standing{New: tried.target.record.Snapshot() != good, OnProbation: onProbation})
	if tried.verdict.health == report.Good && !onProbation && len(d.env.Options.Vars) == 0 {
		d.exports.ForgetUnasked() // no revision is left that a rollback would need them for
	}
	d.saveExportsRead()
}

func (d *deployment) saveExportsRead() {
	if err := d.exports.Save(d.durable.Ledger(d.owner()).SaveExportsRead); err != nil {
		d.env.Warn("cannot save the state: " + err.Error())
	}
}

// publishExports is for a run of which the fleet is to hear, and comes before its report.
func (d *deployment) publishExports(ctx context.Context, run report.Run) error {
	if d.exports.Unanswered() {
		d.member.Excuse()
	}
	own := exports.Run{Good: run.Verdict == report.Good}
	// A variable or another ref makes a config for one run.
	byHand := len(d.env.Options.Vars) > 0 && !d.env.Daemon || d.source.IsTrial()
	if run.Desired != nil && run.Verdict != report.Unjudged && !byHand {
		own.Declared = config.ExportedJSON(run.Desired)
	}
	return d.member.PublishExports(ctx, d.durable.Published(), own, d.durable.SavePublished)
}

// exportFaults warns of the answers that a state has had, and returns what fails its run.
func exportFaults(env *runenv.Env, reader *exports.Reader, compiled *desired.State) (faults []error) {
	warnings, failures := reader.Notices(exportsRead(compiled))
	for _, warning := range warnings {
		env.Warn(warning)
	}
	for _, failure := range failures {
		faults = append(faults, errors.New(failure))
	}
	return faults
}

func exportsRead(compiled *desired.State) (names []string) {
	if compiled != nil {
		for _, answer := range compiled.Inputs.Exports {
			names = append(names, answer.Name)
		}
	}
	return names
}

// withExports does the work of a command by hand, which publishes nothing. Without a bucket
// or an earlier answer, the host is taken to be alone.
func withExports(env *runenv.Env, store *state.Store, work func(*runenv.Env, *state.Store) (local, error)) (local, error) {
	ledger := store.Ledger(state.Applied)
	reader := fleet.Join(env, hieradata.Scope{}, rollout.Memory{}).ReadExports(ledger)
	env.Exports = func(ctx context.Context, asker, name string) (exports.Values, error) {
		values, err := reader.Values(ctx, asker, name)
		if errors.Is(err, exports.ErrNoBucket) {
			return exports.Values{}, nil
		}
		return values, err
	}
	done, err := work(env, store)
	return done, errors.Join(err, errors.Join(exportFaults(env, reader, done.compiled.Desired)...), reader.Save(ledger.SaveExportsRead))
}

// PeekExports lets a compile beside the host's runs read exports as the next run would.
func PeekExports(env *runenv.Env) error {
	store, err := env.State.Peek()
	if err == nil {
		fleet.Join(env, hieradata.Scope{}, rollout.Memory{}).ReadExports(lastLedger(env, store))
	}
	return err
}

// RecallExports gives a compile that only shows a revision what the host's last run had.
func RecallExports(env *runenv.Env) {
	env.Exports = func(_ context.Context, _, name string) (exports.Values, error) {
		store, err := env.State.Peek()
		if err != nil {
			return nil, err
		}
		return lastLedger(env, store).ExportsRead().Last(name), nil
	}
}
