// Package rollback decides which revision a host runs, whether one that failed
// is rolled back, and whether it is tried again. It is pure: every method takes a
// History and what happened, and returns the next History. It does no I/O and
// reads no clock.
//
// One run is Choose, Begin, and Judge; and if Judge leaves the phase Undoing,
// then Undone, and Judge for the good revision.
package rollback

import (
	"slices"
	"time"
)

// A Revision is a snapshot of the source, and the repository's root inside it.
type Revision struct {
	ID   string `json:"id"`
	Path string `json:"path"`
}

// History is all that a host remembers of the revisions that it has run. The
// zero value is a host that has run none.
type History struct {
	// Good is the last revision that converged with all its checks passing.
	Good Revision `json:"good,omitzero"`
	// Healthy says that the last run of Good was good too.
	Healthy bool `json:"healthy,omitempty"`
	// RollbackDisabled says that a revision with rollback switched off has run since Good.
	RollbackDisabled bool `json:"sealed,omitempty"`
	// FailingRevision is the last revision since Good that failed, and that the host went on with.
	FailingRevision Revision `json:"kept,omitzero"`
	// Rejected is the revision that was rolled back last, until another is tried.
	Rejected Rejection `json:"rejected,omitzero"`
	Phase    Phase     `json:"phase,omitempty"`
	// Accounts has a digest of each step of Good that grants access, by what it claims.
	Accounts map[string]string `json:"accounts,omitempty"`
	// Held names the things that Good must leave alone, since it could give back
	// access which a newer revision took away, or lose data.
	Held []string `json:"held,omitempty"`
}

// A Phase is how far a rollback has come.
type Phase string

// The phases, in order.
const (
	Steady    Phase = ""
	Undoing   Phase = "undoing"
	Restoring Phase = "restoring"
)

// A Cause is the way in which a run failed.
type Cause string

// The causes.
const (
	None Cause = ""
	// Health is a check or a service that failed.
	Health Cause = "health"
	// Lifeline is a source that fell silent.
	Lifeline Cause = "lifeline"
	// Step is any other failure.
	Step Cause = "step"
)

// A Run is how one whole run of a revision went. One that was interrupted, or
// limited to some steps, is no Run.
type Run struct {
	Revision Revision
	Cause    Cause
	Reason   string
	// Accounts is as in History. It is needed unless Revision is already Good.
	Accounts map[string]string
	// Changed says that a step has changed the host, or that a run before it that
	// was cut short may have.
	Changed bool
	// Answered says that the source answered after the run; see AwaitsAnswer.
	Answered bool
}

// Choose returns the revision to run, given the one on offer. retry is the
// operator's wish to try a rejected one again.
func (h History) Choose(offered Revision, now time.Time, retry bool) Revision {
	if offered == h.Rejected.Revision && (h.Phase != Steady || !retry && !h.Rejected.due(now)) {
		return h.Good
	}
	return offered
}

// Begin comes before a revision changes anything. reversible is its hpt::rollback.
func (h History) Begin(revision Revision, reversible bool) History {
	if revision == h.Good {
		return h
	}
	if revision != h.Rejected.Revision {
		h.Rejected = Rejection{}
	}
	h.Rejected.Retrying = revision == h.Rejected.Revision
	h.Phase, h.RollbackDisabled = Steady, h.RollbackDisabled || !reversible
	return h
}

// Withdrawn is for a source whose tip is Good again: the newer revision was taken
// back, and with it what it said about accounts.
func (h History) Withdrawn() History {
	if h.Phase == Steady {
		h.Rejected, h.Held = Rejection{}, nil
	}
	return h
}

// CanUndo reports whether there is a way back from revision, so that its changes
// are to be journaled and the lifeline applies.
func (h History) CanUndo(revision Revision) bool {
	return h.Good != Revision{} && revision != h.Good && !h.RollbackDisabled
}

// NeedsLifeline reports whether a run that changed the host is to ask the source
// again. One that is rolled back anyway need not.
func (h History) NeedsLifeline(run Run) bool {
	return h.CanUndo(run.Revision) && (run.Cause == None || !h.Healthy)
}

// OnlyFailedAgain reports whether a run did no more than retry what its revision
// has failed at before. An outage during such a run is not that revision's doing.
func (h History) OnlyFailedAgain(run Run) bool {
	return run.Revision == h.FailingRevision && run.Cause != None && !run.Changed
}

// AwaitsAnswer reports whether Judge will go by run.Answered.
func (h History) AwaitsAnswer(run Run) bool {
	return run.Revision == h.Good && h.Phase == Restoring && h.Rejected.Cause == Lifeline
}

// MustRollBack reports whether a revision has been rejected, and its changes are still in place.
func (h History) MustRollBack() bool { return h.Phase == Undoing }

// Judge is where a rollback is decided. It records a run, and MustRollBack then gives the answer.
func (h History) Judge(run Run, now time.Time) History {
	switch {
	case run.Revision == h.Good:
		if h.AwaitsAnswer(run) && run.Answered {
			h.Rejected = h.Rejected.cutOff()
		}
		h.Healthy, h.Phase, h.FailingRevision = run.Cause == None, Steady, Revision{}
		h.RollbackDisabled = h.RollbackDisabled && !h.Healthy
	case run.Cause == None:
		return History{Good: run.Revision, Healthy: true, Accounts: run.Accounts}
	case h.CanUndo(run.Revision) && (h.Healthy || run.Cause == Lifeline):
		h.Rejected, h.Phase = h.Rejected.failed(run, now), Undoing
		for account, digest := range h.Accounts {
			if run.Accounts[account] != digest {
				h = h.hold(account)
			}
		}
	default:
		// The host was unwell before, or has no way back: it stays on this revision.
		h.Rejected, h.FailingRevision = Rejection{}, run.Revision
	}
	return h
}

// Undone records that the journal has been replayed. changed names the things
// that are to stay as the rejected revision left them.
func (h History) Undone(changed ...string) History {
	h.Phase = Restoring
	return h.hold(changed...)
}

func (h History) hold(names ...string) History {
	h.Held = slices.Compact(slices.Sorted(slices.Values(slices.Concat(h.Held, names))))
	return h
}
