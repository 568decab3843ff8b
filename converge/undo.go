package converge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const undoTimeout = 30 * time.Minute

// An undoing is the part of a rollback that comes before the good revision is run
// again. Nothing of it is stored until all is done, and all of it can be repeated.
type undoing struct {
	*pipeline
	changes  []state.Change
	restored []string
	awaiting []string
	held     []string
	after    state.Aftermath
}

// undo takes a rollback that is under way to where only the good revision is left
// to run. It reports whether the run can go on.
func (p *pipeline) undo(ctx context.Context) (done bool, err error) {
	if p.plan {
		return true, nil
	}
	if p.history.Phase == rollback.Undoing {
		good := p.identity
		good.Revision, good.Path = p.history.Good.ID, p.history.Good.Path
		if _, err := p.state.Enforce(good); err != nil {
			return false, err
		}
		u := &undoing{pipeline: p, changes: p.ledger.Changes()}
		before, after := u.reverts()
		if !u.switchUnits(ctx, before) {
			return false, nil
		}
		u.replay()
		// The good revision may not know of a unit that the host needs, such as its resolver.
		if !u.switchUnits(ctx, after) {
			return false, nil
		}
		if err := u.finish(ctx); err != nil {
			return false, err
		}
	} else if err := p.catchUp(); err != nil {
		return false, err
	}
	return p.refreshStrays(ctx)
}

// reverts returns the steps that take back the changes to units: those to run before
// the files are put back, last first, and those to run after.
func (u *undoing) reverts() (before, after []*desired.Step) {
	for _, change := range u.changes {
		kind := u.kindOf(change)
		if len(change.Fields) == 0 || kind == nil {
			continue
		}
		reverter, ok := kind.New().(step.Reverter)
		if !ok {
			continue
		}
		diffs := make([]step.Diff, len(change.Fields))
		for i, field := range change.Fields {
			diffs[i] = step.Diff{Field: field.Name, From: field.From, To: field.To}
		}
		add := func(list []*desired.Step, impl step.Step) []*desired.Step {
			if impl == nil {
				return list
			}
			return append(list, &desired.Step{Address: desired.Address(change.Address), Kind: kind, Impl: impl, Timeout: undoTimeout})
		}
		off, on := reverter.Revert(change.Things[0], diffs)
		before, after = add(before, off), add(after, on)
	}
	slices.Reverse(after)
	return before, after
}

// kindOf returns nil for a kind that only another version of the agent knows.
func (u *undoing) kindOf(change state.Change) *step.Kind {
	if i := slices.IndexFunc(u.kinds, func(kind *step.Kind) bool { return kind.Name == change.Kind }); i >= 0 {
		return u.kinds[i]
	}
	return nil
}

func undoingOf(kind *step.Kind) step.Undoing {
	if kind != nil {
		if undoer, ok := kind.New().(step.Undoer); ok {
			return undoer.Undoing()
		}
	}
	return step.LeftToConverge
}

// switchUnits runs some of the reverts, and reports whether it was left to finish.
func (u *undoing) switchUnits(ctx context.Context, list []*desired.Step) bool {
	outcome := u.runApart(ctx, &compiledTree{declarer: u.identity.Declarer}, list)
	for _, s := range outcome.Steps {
		if s.Error != "" {
			u.leave(s.Address, s.Error, true)
		} else if !slices.Contains(u.after.Undone, s.Address) {
			u.after.Undone = append(u.after.Undone, s.Address)
		}
	}
	return outcome.Interruption == nil
}

// runApart runs steps that are no part of the report, each whatever becomes of the others.
func (p *pipeline) runApart(ctx context.Context, from *compiledTree, list []*desired.Step) engine.Outcome {
	if len(list) == 0 {
		return engine.Outcome{}
	}
	options := p.baseOptions(ctx, from)
	options.Steps, options.Only = list, map[*desired.Step]bool{}
	for _, s := range list {
		s.ContinueOnFailure, options.Only[s] = true, true
	}
	options.Hold = func(s *desired.Step, _ []step.Thing) engine.Hold {
		return engine.Hold{Reason: cmp.Or(p.pausedStep(string(s.Address)), p.pausedStep(s.StateKey()))}
	}
	outcome := engine.Run(ctx, options)
	p.report.addInterruption(outcome.Interruption)
	return outcome
}

var errAccess = errors.New("putting it back could grant access again")

// replay puts the files back.
func (u *undoing) replay() {
	u.announce("rollback", undoTimeout)
	paths, faults := u.host.Undo(u.journal(), u.spare)
	u.awaiting = awaitingRoom(paths)
	for _, path := range paths {
		if path.Err == nil {
			u.restored = append(u.restored, path.Path)
			continue
		}
		if errors.Is(path.Err, errAccess) {
			u.held = append(u.held, pathThing(path.Path).String(), pathThing(path.RealPath).String())
		}
		u.leave(path.Path, path.Err.Error(), false)
	}
	for _, fault := range faults {
		u.leave("the journal", fault.Error(), false)
	}
	u.after.Undone = append(u.after.Undone, u.restored...)
}

// spare says why a path stays as it is, or returns nil.
func (u *undoing) spare(path hostfs.Journaled) error {
	if rollback.Regrants(path.Path, path.OnlyAdded) || rollback.Regrants(path.RealPath, path.OnlyAdded) {
		return errAccess
	}
	covers := func(thing step.Thing) bool {
		return thing.Type == step.PathThing && hostfs.Within(path.Path, thing.Name)
	}
	for _, change := range u.changes {
		if why := u.pausedStep(change.Address); why != "" && slices.ContainsFunc(change.Things, covers) {
			return errors.New(change.Address + " is " + why)
		}
	}
	return nil
}

// finish stores, in one commit, that the files are back and what that owes.
func (u *undoing) finish(ctx context.Context) error {
	// The files that are back may hold facts. If they cannot be read, the old ones do.
	if before := u.scope; u.readScope(ctx) != nil {
		u.scope = before
	}
	owed := u.owed(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx) // which may have kept a revision from compiling
	}
	for _, change := range slices.Backward(u.changes) {
		u.account(change, slices.Contains(owed.Notify, change.Target))
	}
	u.history.History = u.history.Undone(u.held...)
	u.history.Aftermath, u.history.Postponed = u.after.After(u.history.Aftermath), u.postponing(owed)
	return u.settle(owed)
}
