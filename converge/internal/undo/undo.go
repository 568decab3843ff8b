// Package undo is the Roll back stage: it takes back what a failed revision changed, up
// to where only the good revision is left to run. Package rollback decides whether to.
// It names no kind of step, and goes by each kind's step.Rollback.
package undo

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const timeout = 30 * time.Minute

// A Rollback is what a rollback of one owner's revision works with.
type Rollback struct {
	Env        *runenv.Env
	Store      *state.Store
	Owner      state.Owner
	Compiler   *runenv.Compiler
	Interrupts *runenv.Interrupts
}

// A change is one step's, with what its kind says of taking it back.
type change struct {
	state.Change
	// kind is empty for one that only another version of the agent knows.
	kind     *step.Kind
	reversal step.Reversal
}

// Run carries out what is left of a rollback, which is nearly always nothing. rejected
// is the failed revision, if the caller has compiled it. After an error or a kill, the
// next call goes on. It returns the work that steps have deferred.
func (r Rollback) Run(ctx context.Context, rejected runenv.Compiled) (deferred []step.Deferred, err error) {
	compileRejected := r.compileRejected(ctx, rejected)
	if r.ledger().History().Phase == rollback.Undoing {
		deferred, err = r.undo(ctx, compileRejected)
	} else {
		err = r.restorePostponed()
	}
	if err != nil {
		return deferred, err
	}
	more, err := r.refreshOrphans(ctx, compileRejected)
	return append(deferred, more...), err
}

// undo stores nothing until all is done, and all of it can be repeated.
func (r Rollback) undo(ctx context.Context, rejected func() runenv.Compiled) ([]step.Deferred, error) {
	history, changes := r.ledger().History(), r.changes()
	beforeFiles, afterFiles := reverts(changes)

	before := r.runUnreported(ctx, runenv.Compiled{}, beforeFiles)
	if before.Interruption != nil {
		return before.Deferred, before.Interruption
	}
	files := r.restoreFiles(history, changes)
	// The good revision may not know of a unit that the host needs, such as its resolver.
	after := r.runUnreported(ctx, runenv.Compiled{}, afterFiles)
	deferred := slices.Concat(before.Deferred, after.Deferred)
	if after.Interruption != nil {
		return deferred, after.Interruption
	}

	r.Compiler.HostChanged(ctx) // the files that are back may hold facts
	owed, orphans := refreshesOwed(history, changes, files, r.compile(ctx, history.Good), rejected)
	if ctx.Err() != nil {
		return deferred, context.Cause(ctx) // which may have kept a revision from compiling
	}

	tally := summary{secrets: r.Env.Secrets}
	tally.addReverts(before)
	tally.addFiles(files)
	tally.addReverts(after)
	tally.addChanges(history, changes, owed.Notify)
	tally.stored.OrphanedRefreshes = orphans
	history.History = history.Undone(tally.held...)
	history.Summary = tally.stored.Merge(history.Summary)
	history.Postponed = postpone(files.awaitingRoom(), changes, owed, orphans)
	return deferred, r.Settle(history, owed)
}

func (r Rollback) ledger() state.Ledger { return r.Store.Ledger(r.Owner) }

// changes returns those since the last good run, the last begun first.
func (r Rollback) changes() (changes []change) {
	for _, stored := range r.ledger().Changes() {
		c := change{Change: stored, kind: &step.Kind{}}
		if i := slices.IndexFunc(r.Env.Kinds, func(kind *step.Kind) bool { return kind.Name == stored.Kind }); i >= 0 {
			c.kind = r.Env.Kinds[i]
		}
		if c.isReverted() {
			c.reversal = c.kind.Rollback.Revert(c.Things[0], c.Undo)
		}
		changes = append(changes, c)
	}
	return changes
}

func (c change) isReverted() bool { return c.kind.Rollback.Policy == step.Reverts && len(c.Undo) > 0 }

func (c change) isJournaled() bool { return c.kind.Rollback.Policy == step.Journaled }

// reverts returns the steps to run before the files are put back, last first, and
// those to run after.
func reverts(changes []change) (before, after []*desired.Step) {
	for _, c := range changes {
		asStep := func(impl step.Step) *desired.Step {
			return &desired.Step{Address: desired.Address(c.Address), Kind: c.kind, Impl: impl, Timeout: timeout, ContinueOnFailure: true}
		}
		if c.reversal.Before != nil {
			before = append(before, asStep(c.reversal.Before))
		}
		if c.reversal.After != nil {
			after = append(after, asStep(c.reversal.After))
		}
	}
	slices.Reverse(after)
	return before, after
}

// runUnreported runs steps that are no part of the report.
func (r Rollback) runUnreported(ctx context.Context, from runenv.Compiled, steps []*desired.Step) engine.Outcome {
	if len(steps) == 0 {
		return engine.Outcome{}
	}
	options := r.Env.EngineOptions(ctx, r.Store, r.Owner, from)
	options.Steps, options.Only, options.Stop = steps, map[*desired.Step]bool{}, r.Interrupts.Check
	for _, s := range steps {
		options.Only[s] = true // so that the run is not taken for a whole one
	}
	options.Hold = func(s *desired.Step, _ []step.Thing) engine.Hold {
		return engine.Hold{Reason: r.Interrupts.StepPaused(s)}
	}
	return engine.Run(ctx, options)
}

var errAccess = errors.New("putting it back could grant access again")

// restoredFiles is what came of replaying the journal.
type restoredFiles struct {
	paths []hostfs.Journaled
	// faults say what the journal has lost.
	faults []error
}

func (f restoredFiles) restored() (names []string) {
	for _, path := range f.paths {
		if path.Err == nil {
			names = append(names, path.Path)
		}
	}
	return names
}

func (r Rollback) restoreFiles(history state.History, changes []change) restoredFiles {
	r.Env.Options.Announce("rollback", timeout)
	paths, faults := r.Env.FS.Undo(r.Journal(history), func(path hostfs.Journaled) error { return r.whySpared(path, changes) })
	return restoredFiles{paths, faults}
}

// whySpared says why a path stays as it is, or returns nil.
func (r Rollback) whySpared(path hostfs.Journaled, changes []change) error {
	if rollback.Regrants(path.Path, path.OnlyAdded) || rollback.Regrants(path.RealPath, path.OnlyAdded) {
		return errAccess
	}
	covers := func(thing step.Thing) bool {
		return thing.Type == step.PathThing && hostfs.Within(path.Path, thing.Name)
	}
	for _, c := range changes {
		if why := r.Interrupts.Paused(c.Address); why != "" && slices.ContainsFunc(c.Things, covers) {
			return errors.New(c.Address + " is " + why)
		}
	}
	return nil
}

// compile returns no steps for a revision that is gone or does not compile.
func (r Rollback) compile(ctx context.Context, which rollback.Revision) runenv.Compiled {
	tree, err := revision.Cached(r.Env, which)
	if err != nil {
		return runenv.Compiled{}
	}
	return r.Compiler.Compile(ctx, tree)
}

// compileRejected puts that compile off, since few rollbacks need it.
func (r Rollback) compileRejected(ctx context.Context, known runenv.Compiled) func() runenv.Compiled {
	return func() runenv.Compiled {
		if known.Desired != nil {
			return known
		}
		return r.compile(ctx, r.ledger().History().Rejected.Revision)
	}
}

// Journal returns the one that holds what the files were under the good revision.
func (r Rollback) Journal(history state.History) *hostfs.Journal {
	return &hostfs.Journal{Dir: r.Env.State.Journal(r.Owner, history)}
}

// Settle stores history and the refreshes that are owed, and in the same transaction
// discards the record of changes and the journal.
func (r Rollback) Settle(history state.History, owed state.Intent) error {
	if err := r.ledger().Settle(history, owed); err != nil {
		return err
	}
	if len(history.Postponed.Paths) > 0 {
		return r.Journal(history).KeepOnly(history.Postponed.Paths)
	}
	r.Journal(history).Discard()
	return nil
}
