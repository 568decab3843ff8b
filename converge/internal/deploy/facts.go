package deploy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/lastknown"
	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const confirmLoss = `"hpt-agent run --once --prune"`

var errOnlyMending = errors.New("the facts of that file were never seen, so only the steps that manage the facts folder are run, with those that they depend on; " +
	"mend it, or go on without its facts by " + confirmLoss)

// hostFacts are a run's facts and scope, in which those that have vanished keep their last value.
type hostFacts struct {
	env     *runenv.Env
	memory  lastknown.Memory
	reading lastknown.Reading
}

// PeekScope returns the scope that a run would compile for. It takes no lock.
func PeekScope(ctx context.Context, env *runenv.Env) (hieradata.Scope, error) {
	store, err := env.State.Peek()
	if err != nil {
		return hieradata.Scope{}, err
	}
	facts := &hostFacts{env: env}
	err = facts.read(ctx, store)
	return facts.reading.Scope, err
}

// lastLedger returns that of whoever has enforced the run's source last. It is another
// owner's if the host was set up with --source, and has since been given a config.
func lastLedger(env *runenv.Env, store *state.Store) state.Ledger {
	identity := revision.NewSource(env, store.Revisions()).Identity()
	if enforced, found := store.Revisions().Find(identity); found {
		identity = enforced
	}
	return store.Ledger(identity.Owner)
}

func (f *hostFacts) read(ctx context.Context, store *state.Store) error {
	ledger := lastLedger(f.env, store)
	if !f.env.Options.Prune {
		f.memory = lastknown.Decode(ledger.LastKnown())
	}
	gathered, err := f.env.Gather(ctx, f.memory)
	if f.env.Options.Prune {
		f.memory = lastknown.Confirmed(gathered.Files)
	}
	if f.reading.Gathered = gathered; err == nil {
		f.reading = f.memory.StandIn(gathered, ledger.RollbackState().Phase != rollback.Steady)
	}
	return err
}

// readAfterUndo reads the facts again. What came with a rejected revision, and has gone with
// its files, is not lost.
func (f *hostFacts) readAfterUndo(ctx context.Context, history rollback.History) (hieradata.Scope, error) {
	gathered, err := f.env.Gather(ctx, f.memory)
	if err != nil {
		return gathered.Scope, err
	}
	before := f.reading
	f.memory = f.memory.Forget(gathered.Scope, func(value lastknown.Value) bool {
		cameWithIt := value.Since == history.Rejected.Revision.ID || value.Since == history.LastRejected().ID
		return cameWithIt && value.Unread.IsZero() && !before.IsLost(value)
	})
	f.reading = f.memory.StandIn(gathered, true)
	return f.reading.Scope, nil
}

// failures returns the errors of the files in the facts folder.
func (f *hostFacts) failures() (errs []error) {
	for _, file := range f.reading.Files {
		if file.Err != nil {
			errs = append(errs, fmt.Errorf("cannot read the facts: %w", file.Err))
		}
	}
	return errs
}

// faults returns an error for each last value that a compile has read. They name no
// value, since it may be a secret.
func (f *hostFacts) faults(inputs *desired.Inputs) (errs []error) {
	const until = "until it is back, the config stops reading it, or " + confirmLoss + " confirms the loss"
	for _, file := range f.reading.Files {
		switch {
		case file.Err == nil:
		case slices.Contains(f.reading.Unknown, file.Path):
			errs = append(errs, fmt.Errorf("cannot read the facts: %w", file.Err))
		case f.reading.Needs(file, inputs):
			errs = append(errs, fmt.Errorf("a file of facts fails, so what it gave last is kept %s: %w", until, file.Err))
		default:
			f.env.Warn("a file of facts fails, but the config reads nothing that it gave: " + file.Err.Error())
		}
	}
	for _, value := range f.reading.Missed(inputs) {
		from := ""
		if value.File != "" {
			from = " from " + value.File
		}
		errs = append(errs, fmt.Errorf("%s has vanished%s, so it keeps its last value %s", value.Name, from, until))
	}
	return errs
}

// cannotTellFacts reports whether a file fails whose facts the config may need, and the
// host has none to put in their place. A rollback is finished all the same.
func (d *deployment) cannotTellFacts(inputs *desired.Inputs) bool {
	stored := d.ledger.RollbackState()
	if len(d.facts.reading.Unknown) == 0 || stored.Phase != rollback.Steady {
		return false
	}
	hasRun := stored.Good != rollback.Revision{} || stored.FailingRevision != rollback.Revision{}
	return !hasRun || d.facts.memory.CannotTell(d.facts.reading, inputs)
}

// mendingSteps returns the steps by which a commit can mend the facts folder, out of
// among if that is set.
func (f *hostFacts) mendingSteps(config *desired.State, among map[*desired.Step]bool) map[*desired.Step]bool {
	mending := map[*desired.Step]bool{}
	for _, s := range slices.Backward(config.Steps) {
		inFolder := func(path string) bool { return hostfs.Within(path, f.env.Settings.FactsDir()) }
		if (among == nil || among[s]) && (mending[s] || slices.ContainsFunc(pathsOf(s), inFolder)) {
			mending[s] = true
			for _, needed := range s.DependsOn {
				mending[needed] = true
			}
		}
	}
	return mending
}

// pathsOf returns those that a step claims or edits.
func pathsOf(s *desired.Step) (paths []string) {
	footprint := step.FootprintOf(s.Impl)
	for _, thing := range slices.Concat(footprint.Claims, footprint.Edits) {
		if thing.Type == step.PathThing {
			paths = append(paths, thing.Name)
		}
	}
	return paths
}

// forgetRemovedFacts accepts the loss of the facts and scope values that the run's own
// steps have taken out of their files, which was a commit's wish.
func (d *deployment) forgetRemovedFacts(ctx context.Context, done stages) {
	if d.mode != Enforce || !done.newest.applied.changed && len(d.facts.reading.Lost) == 0 {
		return
	}
	stored, rolledBack := lastknown.Decode(d.ledger.LastKnown()), done.good.target.compiles()
	meant := func(value lastknown.Value) bool {
		return value.JSON != "" && value.File != "" && (rolledBack && !d.facts.reading.IsLost(value) || d.removedByCommit(value, done))
	}
	if !slices.ContainsFunc(stored.Values, meant) {
		return
	}
	// The agent config may be among the files.
	next, err := runenv.Open(d.env.Options)
	if err != nil {
		return
	}
	defer next.Close()
	gathered, err := next.Gather(ctx, stored)
	if err == nil {
		err = d.ledger.SaveProvenance(stored.Forget(gathered.Scope, meant).Encode(), d.ledger.Withheld())
	}
	if err != nil {
		d.env.Warn("cannot tell which facts the run has removed: " + err.Error())
	}
}

// removedByCommit reports whether the run's steps have removed a value's file, or
// rewritten one that is no program.
func (d *deployment) removedByCommit(value lastknown.Value, done stages) bool {
	t, outcome := done.newest.target, done.newest.applied.outcome
	if !t.compiles() || done.newest.verdict.rejected {
		return false
	}
	_, err := os.Lstat(value.File)
	gone, wasLost := errors.Is(err, fs.ErrNotExist), d.facts.reading.IsLost(value)
	if gone && !wasLost && (t.record.Snapshot() != done.candidate.Running.Snapshot() || outcome.Count(engine.Removed) > 0) {
		return true
	}
	results := make(map[desired.Address]engine.Result, len(outcome.Steps))
	for _, s := range outcome.Steps {
		results[desired.Address(s.Address)] = s.Result
	}
	isProgram := d.facts.memory.Files[value.File].Program
	return slices.ContainsFunc(t.compiled.Desired.Steps, func(s *desired.Step) bool {
		switch results[s.Address] {
		case engine.OK:
			return gone && slices.Contains(pathsOf(s), value.File)
		case engine.Changed, engine.Removed:
			return (gone || !isProgram) && !wasLost && slices.ContainsFunc(pathsOf(s), func(path string) bool { return hostfs.Within(value.File, path) })
		default:
			return false
		}
	})
}
