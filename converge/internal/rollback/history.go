// Package rollback decides which revision a host runs, whether one that failed
// is rolled back, and whether it is tried again. It is pure: every method takes a
// History and what happened, and returns the next History. It does no I/O and
// reads no clock.
//
// One run is Choose, Begin, and Judge; and if Judge leaves the phase Undoing,
// then Undone, and Judge for the good revision. That may leave it Undoing again.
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
	// Good is the last revision that converged, and was not rolled back.
	Good Revision `json:"good,omitzero"`
	// Previous are the last few that were good before it, newest first.
	Previous []Revision `json:"previous,omitempty"`
	// Probations end with that of Good. Each is that of the next one's fallback.
	Probations []Probation `json:"probations,omitempty"`
	// Healthy says that nothing failed in the last run, and Stuck that it did not converge.
	// Failing has the address of each step that failed when it last ran. None of them
	// counts a run that was rolled back.
	Healthy bool     `json:"healthy,omitempty"`
	Stuck   bool     `json:"stuck,omitempty"`
	Failing []string `json:"failing,omitempty"`
	// Watched holds the addresses of Good's checks and services.
	Watched []string `json:"watched,omitempty"`
	// Crashes are those that have been found since.
	Crashes []Failure `json:"crashes,omitempty"`
	// Unfit says that the enforced revision would have been rolled back for its health, if it could be.
	Unfit bool `json:"unfit,omitempty"`
	// RollbackDisabled says that a revision with rollback switched off has run since Good.
	RollbackDisabled bool `json:"sealed,omitempty"`
	// FailingRevision is the last revision since Good that did not converge, and that the host went on with.
	FailingRevision Revision `json:"kept,omitzero"`
	Kept            Kept     `json:"kept_since,omitzero"`
	// Rejected is the revision that was rolled back last, until another is tried.
	Rejected Rejection `json:"rejected,omitzero"`
	// Earlier are the revisions before it that were rolled back too, in their probation.
	Earlier []Abandoned `json:"earlier,omitempty"`
	// Suspects are the checks and services that the last rollback was for.
	Suspects []string `json:"suspects,omitempty"`
	Phase    Phase    `json:"phase,omitempty"`
	// Silent says that the rollback is for a change that had waited, and that the source has not answered since.
	Silent bool `json:"silent,omitempty"`
	// Accounts has a digest of each step of Good that grants access, by what it claims.
	Accounts map[string]string `json:"accounts,omitempty"`
	// Held names the things that Good must leave alone, since it could give back
	// access which a newer revision took away, or lose data.
	Held []string `json:"held,omitempty"`
}

// Kept counts the revisions since Good that the host went on with. Term is the last
// one's probation, until that is over.
type Kept struct {
	Revisions int  `json:"revisions"`
	Term      Term `json:"term,omitzero"`
	// Cleared is as in Probation.
	Cleared []string `json:"cleared,omitempty"`
}

// A Phase is how far a rollback has come.
type Phase string

// The phases, in order.
const (
	Steady    Phase = ""
	Undoing   Phase = "undoing"
	Restoring Phase = "restoring"
)

// Choose returns the revision to run, given the one on offer. retry is the
// operator's wish to try a rejected one again.
func (h History) Choose(offered Revision, now time.Time, retry bool) Revision {
	abandoned := slices.ContainsFunc(h.Earlier, func(a Abandoned) bool { return a.Revision == offered })
	if (abandoned || offered == h.Rejected.Revision) && (h.Phase != Steady || !retry && (abandoned || !h.Rejected.due(now))) {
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
		h = h.Forgive()
	}
	h.Rejected.Retrying = revision == h.Rejected.Revision
	h.Phase, h.Silent, h.RollbackDisabled = Steady, false, h.RollbackDisabled || !reversible
	h.Unfit = h.Unfit && revision == h.FailingRevision
	if h.RollbackDisabled {
		h.Probations = nil
	}
	return h
}

// Forgive forgets which revisions were rolled back.
func (h History) Forgive() History {
	h.Rejected, h.Earlier, h.Suspects = Rejection{}, nil, nil
	return h
}

// Withdrawn is for a source whose tip is Good again: the newer revision was taken
// back, and with it what it said about accounts.
func (h History) Withdrawn() History {
	if h.Phase == Steady {
		h = h.Forgive()
		h.Held = nil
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
	if h.Phase == Steady && h.ChangesLate(run.Revision) {
		return len(ofHealth(h.Regressions(run))) == 0
	}
	return h.CanUndo(run.Revision) && len(h.Regressions(run)) == 0
}

// OnlyFailedAgain reports whether a run did no more than retry what its revision
// has failed at before. An outage during such a run is not that revision's doing.
func (h History) OnlyFailedAgain(run Run) bool {
	return run.Revision == h.FailingRevision && run.Cause != None && !run.Changed
}

// AwaitsAnswer reports whether Judge will go by run.Answered. A rollback that goes further
// back for a check has asked already, and one silence must not count twice.
func (h History) AwaitsAnswer(run Run) bool {
	return run.Revision == h.Good && h.Phase == Restoring && (h.Silent || h.Rejected.Cause == Lifeline && len(h.Earlier) == 0)
}

// MustRollBack reports whether a revision has been rejected, and its changes are still in place.
func (h History) MustRollBack() bool { return h.Phase == Undoing }

// LastRejected returns the revision that the last rollback was from.
func (h History) LastRejected() Revision {
	if len(h.Earlier) > 0 {
		return h.Earlier[len(h.Earlier)-1].Revision
	}
	return h.Rejected.Revision
}

// Judge is where a rollback is decided. It records a run, and MustRollBack then gives the answer.
func (h History) Judge(run Run, now time.Time) History {
	if run.Revision == h.Good {
		return h.judgeGood(run, now)
	}
	regressions := h.Regressions(run)
	if h.CanUndo(run.Revision) && (run.Cause == Lifeline || len(regressions) > 0) {
		return h.reject(run, regressions, now)
	}
	h.Unfit = h.Unfit || h.Good != Revision{} && len(ofHealth(regressions)) > 0
	if !run.Converged {
		return h.keep(run)
	}
	return h.promote(run)
}

func (h History) judgeGood(run Run, now time.Time) History {
	if h.mayBeCutOffLate(run) {
		return h.fallBackInSilence(run, now)
	}
	if h.AwaitsAnswer(run) {
		h = h.heard(run.Answered)
	}
	late := ofHealth(h.Regressions(run))
	if h.Phase == Restoring {
		if len(h.suspected(run.Failures)) > 0 {
			late = h.worthAskingFurther(run)
		}
		h = h.compare(run)
	} else {
		h = h.reconsider(run, now)
	}
	if len(late) > 0 && h.CanFallBack(run.Revision) {
		return h.fallBack(late, now)
	}
	if h.Phase == Steady {
		h.Unfit = h.Unfit && h.FailingRevision == Revision{} || len(late) > 0 && len(h.Probations) > 0
		h = h.serve(run)
	}
	h = h.record(run)
	h.Watched = run.Watched
	h.Phase, h.FailingRevision, h.Kept = Steady, Revision{}, Kept{}
	h.RollbackDisabled = h.RollbackDisabled && !h.Healthy
	return h
}

// reject gives up a revision that is newer than Good.
func (h History) reject(run Run, regressions []Failure, now time.Time) History {
	cause, reason := Lifeline, run.Reason
	if run.Cause == Lifeline {
		regressions = nil
	} else if cause, reason = Step, regressions[0].Reason; len(ofHealth(regressions)) > 0 {
		cause = Health
	}
	h.Rejected, h.Phase, h.Earlier, h.Crashes = h.Rejected.failed(run.Revision, cause, reason, now), Undoing, nil, nil
	return h.suspect(regressions).holdChanged(run.Accounts)
}

// keep stays on a revision that did not converge: the host was as unwell before, or has no way back.
func (h History) keep(run Run) History {
	kept := h.Kept
	switch {
	case run.Revision != h.FailingRevision:
		kept = Kept{Revisions: kept.Revisions + 1, Term: Term{From: run.At, Length: run.Probation}}
	case kept.Term.Left(run.At) == 0 && !run.Unchecked:
		kept.Term = Term{}
	case kept.Term.Left(run.At) == 0:
		kept.Cleared = union(kept.Cleared, common(run.Watched, run.Passed))
	case kept.Term != Term{}:
		kept.Term = kept.Term.at(run.At)
	}
	h = h.record(run).Forgive()
	h.FailingRevision, h.Kept = run.Revision, kept
	return h
}

// holdChanged holds those of Good's accounts that another revision declares otherwise.
func (h History) holdChanged(accounts map[string]string) History {
	for account, digest := range h.Accounts {
		if accounts[account] != digest {
			h = h.hold(account)
		}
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
	h.Held = union(h.Held, names)
	return h
}
