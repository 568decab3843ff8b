package undo

import (
	"errors"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A summary gathers what a rollback has undone, and what it has left.
type summary struct {
	stored state.RollbackSummary
	// held names the things that the good revision must leave alone.
	held    []string
	secrets *secret.Known
}

func (s *summary) addReverts(outcome engine.Outcome) {
	for _, reverted := range outcome.Steps {
		if reverted.Error != "" {
			s.leave(state.NotReverted{What: reverted.Address, Why: reverted.Error, Recoverable: true})
		} else if !slices.Contains(s.stored.Undone, reverted.Address) {
			s.stored.Undone = append(s.stored.Undone, reverted.Address)
		}
	}
}

func (s *summary) addFiles(files restoredFiles) {
	s.stored.Undone = append(s.stored.Undone, files.restored()...)
	for _, path := range files.paths {
		if errors.Is(path.Err, errAccess) {
			s.held = append(s.held, pathThing(path.Path).String(), pathThing(path.RealPath).String())
		}
		if narrow, ok := errors.AsType[*hostfs.NarrowError](path.Err); ok && !narrow.Folder {
			s.held = append(s.held, modeOf+pathThing(path.Path).String(), modeOf+pathThing(path.RealPath).String())
		}
		if path.Err != nil {
			s.leave(state.NotReverted{What: path.Path, Why: path.Err.Error()})
		}
	}
	for _, fault := range files.faults {
		s.leave(state.NotReverted{What: "the journal", Why: fault.Error()})
	}
}

// addChanges lists what neither the journal nor a revert has taken back.
func (s *summary) addChanges(stored state.RollbackState, changes []change, refreshedAgain []string) {
	for _, c := range slices.Backward(changes) {
		switch policy := c.kind.Rollback.Policy; {
		case c.changedFiles(), c.isReverted():
		case len(c.Things) == 0:
			s.leave(state.NotReverted{What: c.Address, Why: "a command cannot be taken back", Command: true})
		case c.Refresh && slices.Contains(refreshedAgain, c.Target):
		case c.Refresh:
			s.leave(state.NotReverted{What: c.Address, Why: "its refresh was not made again", Recoverable: true, Refresh: true})
		case policy == step.KeepsAccounts:
			s.hold(c, "a rollback leaves accounts as they are")
		case policy == step.HoldsData && stored.FailingRevision != (rollback.Revision{}):
			s.hold(c, "it has been in use since the good revision, so going back could lose data")
		default:
			s.leave(state.NotReverted{What: c.Address, Why: "it stays as the revision left it", Recoverable: true})
		}
	}
}

func (s *summary) hold(c change, why string) {
	for _, thing := range c.Things {
		s.held = append(s.held, thing.String())
	}
	s.leave(state.NotReverted{What: c.Address, Why: why})
}

func (s *summary) leave(left state.NotReverted) {
	left.Why = s.secrets.Redact(left.Why)
	s.stored.NotReverted = append(s.stored.NotReverted, left)
}

// StillLeft strikes off what the run of the good revision has set right by itself, such
// as a package whose version it pins. A node that it had to make anew is not the same.
func StillLeft(notReverted []state.NotReverted, good []*desired.Step, outcome engine.Outcome) (still []state.NotReverted) {
	for _, left := range notReverted {
		i := slices.IndexFunc(outcome.Steps, func(s engine.StepReport) bool {
			changed := s.Result == engine.Changed || s.Result == engine.Removed
			return s.Address == left.What && changed && (left.Refresh || s.Action != string(step.Refresh))
		})
		switch {
		case i < 0 || !left.Recoverable:
			still = append(still, left)
		case lostData(good, outcome.Steps[i]):
			still = append(still, state.NotReverted{What: left.What, Why: "it was made anew, without what its own disk held"})
		}
	}
	return still
}

func lostData(good []*desired.Step, s engine.StepReport) bool {
	madeAnew := s.Action == string(step.Create) || s.Action == string(step.Replace)
	return madeAnew && slices.ContainsFunc(good, func(declared *desired.Step) bool {
		return string(declared.Address) == s.Address && declared.Kind.Rollback.Policy == step.HoldsData
	})
}
