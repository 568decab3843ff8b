// Package engine runs compiled steps in passes until one changes nothing. It
// owns order, notifications and failure handling, and knows no kind of step.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const maxPasses = 5

// Options describe one run.
type Options struct {
	Steps []*desired.Step
	// Kinds are all kinds: a trigger can be pending although no step has its kind.
	Kinds []*step.Kind
	Host  *step.Host
	Store *state.Store
	// Owner is recorded with what the run creates.
	Owner state.Owner
	// Pruning is nil for local files, whose things are never pruned.
	Pruning *Pruning
	// ListsAccess, if set, reports whether a path says who may log in or use sudo.
	ListsAccess func(path string) bool
	// Only, if set, holds the steps to run. The others can still be notified.
	Only map[*desired.Step]bool
	// Plan applies nothing. Store must then be a dry-run one.
	Plan bool
	// Patches asks for line-by-line differences.
	Patches bool
	// Progress, if set, is told of each turn as it begins.
	Progress func(Progress)
	// Working, if set, is told whose turn it is, and whether that step is changing the host
	// or only looking at it.
	Working func(s *desired.Step, changing bool)
	// Hold, if set, is asked before each turn, also that of a removal by
	// pruning. things are those that it claims or edits.
	Hold func(s *desired.Step, things []step.Thing) Hold
	// Admit, if set, is asked before each disruptive change. It returns what the change must wait for, or "".
	Admit func() string
	// RolledBack holds the targets of the steps that changed under the revision which Restoring takes back.
	RolledBack []string
	// Stop, if set, is asked between turns. Once it gives a reason, no other begins.
	Stop func() error
	// Proven says that the steps have all converged on this host before, so that
	// whatever they find to do is the repair of drift. See continuesAfter.
	Proven bool
	// Definition, if set, returns a digest of all that defines a step. With it, the run
	// remembers of each step by itself whether it has converged before.
	Definition func(*desired.Step) string
	// Restoring says that the run ends a rollback, which no failure may stop short
	// of the refreshes that it owes. It prunes before its checks.
	Restoring bool
	// GoingBack says that the run moves the host to a pinned revision, so no change repairs drift.
	GoingBack bool
	// Undoable has each change recorded in the store, for a rollback.
	Undoable bool
	// Journal, if set, takes what each file was before its first change.
	Journal *hostfs.Journal
	// NeedsProbe records with each such change that the source must be probed after the run.
	NeedsProbe bool
	// InFallback is set for an Undoable run of a revision on probation. It reports whether
	// the revision's fallback has the step too.
	InFallback func(*desired.Step) bool
	// Crashed, if set, is told of a crash before its step repairs it, and says whether the
	// step is to count as failed. Otherwise it does if the crash is a repeated one.
	Crashed func(*desired.Step, step.Crash) (fails bool)
}

// Progress says which step is being worked on.
type Progress struct {
	Address string
	Pass    int
	// Step counts from 1 to Steps in each pass.
	Step, Steps int
	// Limit is the longest that the work may take.
	Limit time.Duration
}

// A run is the engine's working state.
type run struct {
	Options
	tasks  []*task
	byStep map[*desired.Step]*task
	// byTarget holds the tasks that manage each thing, which is seldom more than one.
	byTarget map[string][]*task
	// watchers holds the tasks that changes can notify without naming them.
	watchers []*task
	// pruned holds the tasks that remove what no step declares.
	pruned []*task
	// revocations holds those that take access away.
	revocations []*task
	// waiters holds the tasks whose change has been put off. hasWaited says that the run has
	// met a revision's own change that waits or has waited, and rebooting that a reboot follows it.
	waiters              []*task
	hasWaited, rebooting bool
	// admitted is the task whose change was let through in this turn. Its retries do not ask
	// again, since a window that has closed would hide the failure and leave the change half made.
	admitted *task
	// refusal is what fails a run in which no step has failed.
	refusal error
	ledger  state.Ledger
	passes  int
	// current is the task whose turn it is.
	current *task
	// changes lists the task behind each change so far, in order.
	changes []*task
	// definitions counts the steps so far that have each definition.
	definitions map[string]int
	// settled says that the last pass changed nothing; waiting, that this one
	// has put off a refresh.
	settled, waiting bool
	stopped          bool
	// barriers are the failed steps that would have stopped the run, had it not gone on to
	// repair drift. halfDone says that the host is then in no state for checks to judge.
	barriers []*task
	halfDone bool
	// hurried says that a check is waiting for refreshes, so that none is put off.
	hurried bool
	// converged returns the definitions with which steps have converged.
	converged func() state.Definitions
	// interruption is why the run was cut short from outside.
	interruption error
	deferred     []step.Deferred
}

// Run converges the host, or plans to. It always returns a result for each step.
func Run(ctx context.Context, options Options) Outcome {
	r := newRun(options)
	defer r.Host.InvalidateCache()
	r.Host.FS.Journal = r.Journal
	defer func() { r.Host.FS.Journal = nil }()
	r.Store.SyncFirst(r.Host.FS.Sync)
	err := errors.Join(r.run(ctx), r.refusal, r.Host.FS.Sync())
	if r.interruption == nil && (err != nil || r.anyBlocked()) {
		r.interruption = cancellation(ctx) // which may be all that made it fail
	}
	return r.outcome(err)
}

func newRun(options Options) *run {
	r := &run{
		Options:     options,
		byStep:      make(map[*desired.Step]*task, len(options.Steps)),
		byTarget:    make(map[string][]*task, len(options.Steps)),
		ledger:      options.Store.Ledger(options.Owner),
		definitions: map[string]int{},
	}
	for position, compiled := range options.Steps {
		t := newTask(compiled, position)
		t.excluded, t.grantor = r.Only != nil && !r.Only[compiled], t
		r.tasks = append(r.tasks, t)
		r.byStep[compiled] = t
		if t.footprint.Watches != nil {
			r.watchers = append(r.watchers, t)
		}
		r.byTarget[t.target] = append(r.byTarget[t.target], t)
	}
	for _, claimants := range r.byTarget {
		joinNotify(claimants)
	}
	r.converged = sync.OnceValue(r.ledger.Definitions)
	r.Host.Warn = func(message string) { r.current.warn(message) }
	r.Host.Key = r.Store.Key()
	r.Host.Declared = sync.OnceValue(func() []step.Thing {
		declared := r.declared()
		return slices.AppendSeq(r.heldPaths(declared), maps.Keys(declared))
	})
	r.Host.StepAt, r.Host.Orphans = r.stepAt, r.orphanedResources
	r.Host.Defer = func(work step.Deferred) { r.deferred = append(r.deferred, work) }
	r.Host.ClaimedBy, r.Host.Steps, r.Host.Enforced = r.claimedBy, r.steps, r.enforced
	return r
}

func (r *run) run(ctx context.Context) error {
	if err := r.storeProtections(); err != nil {
		return err
	}
	err := errors.Join(r.revokeEnded(ctx), r.converge(ctx), r.revokeTheRest(ctx), r.disownUnreached(ctx), r.recordPrunes(), r.recordGrants())
	if err != nil {
		return err
	}
	r.revokeInLists(ctx)
	r.markDrift()
	_ = r.recordDefinitions() // a step that is not known to have converged only waits
	r.stopped = r.stopped || r.halfDone
	// What only the failed revision had may be what keeps a check from passing.
	if !r.Restoring {
		r.checkHealth(ctx)
	}
	whole := r.interruption == nil && r.Only == nil && r.refusal == nil && !r.anyBlocked()
	var removed bool
	if whole && r.Pruning != nil && r.Pruning.Remove {
		if removed, err = r.prune(ctx); err == nil && removed && !r.stopped {
			err = r.converge(ctx)
		}
		r.interruption = cmp.Or(r.interruption, cancellation(ctx))
	}
	if err == nil && (removed || r.Restoring) {
		r.checkHealth(ctx)
	}
	if err == nil && r.interruption == nil {
		r.end(ctx)
	}
	_ = r.recordDefinitions() // now with the checks
	if err != nil || !whole || r.interruption != nil {
		return err
	}
	r.tidy(ctx)
	return r.Store.ExpireNotifications(time.Now(), func(target string) bool { return r.byTarget[target] != nil })
}

func (r *run) anyBlocked() bool {
	return slices.ContainsFunc(r.tasks, (*task).blocked) || slices.ContainsFunc(r.revocations, (*task).blocked)
}

// converge makes passes until one changes nothing.
func (r *run) converge(ctx context.Context) error {
	var afterFirst int
	for pass := 1; ; pass++ {
		before := len(r.changes)
		if pass == 2 {
			afterFirst = before
		}
		if err := r.pass(ctx); err != nil || r.stopped {
			return err
		}
		quiet := len(r.changes) == before
		// A refresh that was put off gets one more pass after a quiet one.
		done := quiet && (!r.waiting || r.settled)
		r.settled = quiet
		if done {
			return nil
		}
		if pass == maxPasses {
			return r.unsettled(afterFirst)
		}
	}
}

func (r *run) pass(ctx context.Context) error {
	r.passes++
	r.waiting = false
	for _, t := range r.tasks {
		if t.Kind.HealthCheck && !t.waits() {
			continue
		}
		r.announce(t)
		r.turn(ctx, t)
		if r.stopped || r.interruption != nil || !r.continuesAfter(t) {
			r.stopped = true
			return nil
		}
	}
	for _, kind := range r.Kinds {
		if err := r.runTrigger(ctx, kind); err != nil {
			return err
		}
	}
	return nil
}

func cancellation(ctx context.Context) error {
	if ctx.Err() == nil {
		return nil
	}
	return fmt.Errorf("the run was cut short: %w", context.Cause(ctx))
}

func (r *run) announce(t *task) {
	r.current = t
	r.working(t, false)
	if r.Progress != nil {
		r.Progress(Progress{Address: string(t.Address), Pass: r.passes, Step: min(t.position+1, len(r.tasks)), Steps: len(r.tasks), Limit: t.limit()})
	}
}

// unsettled is the error of a run that would need another pass.
func (r *run) unsettled(since int) error {
	var busy []*task
	for _, t := range r.tasks {
		if _, owed := r.Store.Notification(t.target); owed {
			busy = append(busy, t)
		}
	}
	names := addresses(append(busy, r.changes[since:]...), nil)
	return fmt.Errorf("the host has not settled after %d passes: %s keep changing or notifying each other", maxPasses, names)
}

// addresses names each of tasks once, apart from except.
func addresses(tasks []*task, except *task) string {
	const most = 10
	var names []string
	seen := map[*task]bool{except: true}
	for _, t := range tasks {
		if !seen[t] {
			seen[t] = true
			names = append(names, string(t.Address))
		}
	}
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("%d more", len(names)-most))
	}
	return strings.Join(names, ", ")
}
