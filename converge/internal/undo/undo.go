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

// An Undoer carries out the rollbacks of one owner.
type Undoer struct {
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
func (u Undoer) Run(ctx context.Context, rejected runenv.Compiled) (deferred []step.Deferred, err error) {
	compileRejected := u.compileRejected(ctx, rejected)
	if u.ledger().RollbackState().MustRollBack() {
		deferred, err = u.undo(ctx, compileRejected)
	} else {
		err = u.restorePostponed()
	}
	if err != nil {
		return deferred, err
	}
	more, err := u.makeOrphanedRefreshes(ctx, compileRejected)
	return append(deferred, more...), err
}

// undo leaves the phase as it is until all is done, and all of it can be repeated.
func (u Undoer) undo(ctx context.Context, rejected func() runenv.Compiled) ([]step.Deferred, error) {
	stored, changes := u.ledger().RollbackState(), u.changes()
	beforeFiles, afterFiles := reverts(changes)

	before := u.runUnreported(ctx, runenv.Compiled{}, beforeFiles)
	if before.Interruption != nil {
		return before.Deferred, before.Interruption
	}
	files := u.restoreFiles(stored, changes)
	// The good revision may not know of a unit that the host needs, such as its resolver.
	after := u.runUnreported(ctx, runenv.Compiled{}, afterFiles)
	deferred := slices.Concat(before.Deferred, after.Deferred)
	if after.Interruption != nil {
		return deferred, after.Interruption
	}

	u.Compiler.HostChanged(ctx) // the files that are back may hold facts
	good := u.compile(ctx, stored.Good)
	owed, orphanedRefreshes := refreshesOwed(stored, changes, files, good, rejected)
	stored.Held = u.withSharedSecrets(ctx, stored, good.Desired)
	if ctx.Err() != nil {
		return deferred, context.Cause(ctx) // which may have kept a revision from compiling
	}

	tally := summary{secrets: u.Env.Secrets}
	tally.addReverts(before)
	tally.addFiles(files)
	tally.addReverts(after)
	tally.addChanges(stored, changes, owed.Notify)
	tally.stored.OrphanedRefreshes = orphanedRefreshes
	for _, c := range changes {
		tally.stored.Targets = append(tally.stored.Targets, c.Target)
	}
	stored.History = stored.Undone(tally.held...)
	if len(stored.Earlier) > 0 {
		// This goes on from the rollback of a newer revision.
		tally.stored.Targets = append(tally.stored.Targets, stored.Summary.Targets...)
		again := func(what string) bool { return slices.Contains(tally.stored.Undone, what) }
		tally.stored.Undone = append(slices.DeleteFunc(stored.Summary.Undone, again), tally.stored.Undone...)
	}
	stored.Summary = tally.stored.Merge(stored.Summary)
	stored.Postponed = postpone(files.awaitingRoom(), changes, owed, orphanedRefreshes)
	return deferred, u.Settle(stored, owed)
}

func (u Undoer) ledger() state.Ledger { return u.Store.Ledger(u.Owner) }

// changes returns those since the last good run, the last begun first.
func (u Undoer) changes() (changes []change) {
	for _, record := range u.ledger().Changes() {
		c := change{Change: record, kind: &step.Kind{}}
		if i := slices.IndexFunc(u.Env.Kinds, func(kind *step.Kind) bool { return kind.Name == record.Kind }); i >= 0 {
			c.kind = u.Env.Kinds[i]
		}
		if c.isReverted() {
			c.reversal = c.kind.Rollback.Revert(c.Things[0], c.Undo)
		}
		changes = append(changes, c)
	}
	return changes
}

func (c change) isReverted() bool {
	return c.kind.Rollback.Revert != nil && len(c.Undo) > 0 && len(c.Things) > 0
}

// changedFiles reports whether the journal takes the change back, or the part of it that
// is not reverted.
func (c change) changedFiles() bool {
	hasPath := slices.ContainsFunc(c.Things, func(thing step.Thing) bool { return thing.Type == step.PathThing })
	return c.kind.Rollback.Policy == step.Journaled || c.kind.Rollback.Policy == step.Reverts && hasPath
}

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
func (u Undoer) runUnreported(ctx context.Context, from runenv.Compiled, steps []*desired.Step) engine.Outcome {
	if len(steps) == 0 {
		return engine.Outcome{}
	}
	options := u.Env.EngineOptions(ctx, u.Store, u.Owner, from)
	options.Steps, options.Only, options.Stop = steps, map[*desired.Step]bool{}, u.Interrupts.Check
	for _, s := range steps {
		options.Only[s] = true // so that the run is not taken for a whole one
	}
	options.Hold = func(s *desired.Step, _ []step.Thing) engine.Hold {
		return engine.Hold{Reason: u.Interrupts.StepPaused(s)}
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
		if _, allButMode := errors.AsType[*hostfs.NarrowError](path.Err); path.Err == nil || allButMode {
			names = append(names, path.Path)
		}
	}
	return names
}

func (u Undoer) restoreFiles(stored state.RollbackState, changes []change) restoredFiles {
	u.Env.Options.Announce("rollback", timeout)
	paths, faults := u.Env.FS.Undo(u.Journal(stored), func(path hostfs.Journaled) error { return u.whySpared(path, changes) })
	return restoredFiles{paths, faults}
}

// whySpared says why a path stays as it is, or returns nil.
func (u Undoer) whySpared(path hostfs.Journaled, changes []change) error {
	if rollback.Regrants(path.Path, path.OnlyAdded) || rollback.Regrants(path.RealPath, path.OnlyAdded) {
		return errAccess
	}
	covers := func(thing step.Thing) bool {
		return thing.Type == step.PathThing && hostfs.Within(path.Path, thing.Name)
	}
	for _, c := range changes {
		if why := u.Interrupts.Paused(c.Address); why != "" && slices.ContainsFunc(c.Things, covers) {
			return errors.New(c.Address + " is " + why)
		}
	}
	return nil
}

// compile returns no steps for a revision that is gone or does not compile.
func (u Undoer) compile(ctx context.Context, which rollback.Revision) runenv.Compiled {
	tree, err := revision.Cached(u.Env, which)
	if err != nil {
		return runenv.Compiled{}
	}
	return u.Compiler.Compile(ctx, tree)
}

// compileRejected puts that compile off, since few rollbacks need it.
func (u Undoer) compileRejected(ctx context.Context, known runenv.Compiled) func() runenv.Compiled {
	return func() runenv.Compiled {
		if known.Desired != nil {
			return known
		}
		return u.compile(ctx, u.ledger().RollbackState().LastRejected())
	}
}

// Journal returns the one that holds what the files were under the good revision.
func (u Undoer) Journal(stored state.RollbackState) *hostfs.Journal {
	return &hostfs.Journal{Dir: u.Env.State.Journal(u.Owner, stored.Journal)}
}

// ProbationJournal returns the one that holds what they were under its fallback.
func (u Undoer) ProbationJournal(probation rollback.Probation) *hostfs.Journal {
	return &hostfs.Journal{Dir: u.Env.State.Journal(u.Owner, probation.Journal)}
}

// Settle stores history and the refreshes that are owed, and in the same transaction
// discards the record of changes and the journal, unless a probation needs them.
func (u Undoer) Settle(stored state.RollbackState, owed state.Intent) error {
	if err := u.ledger().Settle(stored, owed); err != nil {
		return err
	}
	if len(stored.Postponed.Paths) > 0 {
		return u.Journal(stored).KeepOnly(stored.Postponed.Paths)
	}
	if !stored.KeepsJournal(stored.Journal) {
		u.Journal(stored).Discard()
	}
	return nil
}
