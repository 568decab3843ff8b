package converge

import (
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// noteMended strikes off what the good revision has set right by itself, such as
// a package whose version it pins. A node that it had to make anew is not the same.
func (p *pipeline) noteMended(outcome engine.Outcome) {
	var still []state.Left
	for _, left := range p.history.Aftermath.Left {
		i := slices.IndexFunc(outcome.Steps, func(s StepReport) bool {
			changed := s.Result == engine.Changed || s.Result == engine.Removed
			return s.Address == left.What && changed && (left.Refresh || s.Action != string(step.Refresh))
		})
		switch {
		case i < 0 || !left.Mendable:
			still = append(still, left)
		case p.lostData(outcome.Steps[i]):
			still = append(still, state.Left{What: left.What, Why: "it was made anew, without what its own disk held"})
		}
	}
	p.history.Aftermath.Left = still
}

func (p *pipeline) lostData(s StepReport) bool {
	return (s.Action == string(step.Create) || s.Action == string(step.Replace)) && slices.ContainsFunc(p.enforced.Steps, func(declared *desired.Step) bool {
		return string(declared.Address) == s.Address && undoingOf(declared.Kind) == step.HoldsData
	})
}

// reportHistory says in the report which revision the host keeps off, and why.
func (p *pipeline) reportHistory() {
	p.report.history = p.history.History
	rejected := p.history.Rejected
	if rejected == (rollback.Rejection{}) || rejected.Retrying {
		return
	}
	report := &Rollback{
		Revision: rejected.Revision.ID, At: rejected.At, Cause: string(rejected.Cause), Reason: rejected.Reason,
		Condemned: rejected.Condemned, Undone: append([]string{}, p.history.Aftermath.Undone...), NotUndone: []string{}, Steps: p.failedTry,
	}
	for _, left := range p.history.Aftermath.Left {
		report.NotUndone = append(report.NotUndone, left.What+": "+left.Why)
	}
	switch at := rejected.RetryAt(); {
	case p.history.Phase != rollback.Steady:
		report.Next = "The next run finishes the rollback."
	case rejected.Condemned:
		report.Next = `It is not tried again: push a fix, or run "hpt-agent run --once --retry".`
	case at.Equal(rejected.At):
		report.Next = "It is tried again once the source answers."
	default:
		report.Next = "It is tried again after " + at.Format(time.RFC3339) + "."
	}
	p.report.Rollback = report
}

// account notes what is left of a change.
func (u *undoing) account(change state.Change, refreshedAgain bool) {
	switch undoing := undoingOf(u.kindOf(change)); {
	case undoing == step.Journaled, len(change.Fields) > 0, change.Refresh && refreshedAgain:
	case change.Refresh:
		u.after.Left = append(u.after.Left, state.Left{What: change.Address, Why: "its refresh was not made again", Mendable: true, Refresh: true})
	case slices.ContainsFunc(change.Things, isAccount):
		u.hold(change, "a rollback leaves accounts as they are")
	case undoing == step.HoldsData && u.history.Kept != (rollback.Revision{}):
		u.hold(change, "it has been in use since the good revision, so going back could lose data")
	case len(change.Things) == 0:
		u.leave(change.Address, "a command cannot be taken back", false)
	default:
		u.leave(change.Address, "it stays as the revision left it", true)
	}
}

func (u *undoing) hold(change state.Change, why string) {
	for _, thing := range change.Things {
		u.held = append(u.held, thing.String())
	}
	u.leave(change.Address, why, false)
}

func (u *undoing) leave(what, why string, mendable bool) {
	u.after.Left = append(u.after.Left, state.Left{What: what, Why: u.secrets.Redact(why), Mendable: mendable})
}
