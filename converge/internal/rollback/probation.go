package rollback

import (
	"slices"
	"time"
)

// maxProbations bounds the undo journals that a burst of commits leaves on the disk.
const maxProbations = 10

// An Instant is a reading of the monotonic clock, which no change of the date moves.
type Instant struct {
	Boot   string        `json:"boot"`
	Uptime time.Duration `json:"uptime"`
}

// A Term is a stretch of time. It is stored once, so that waiting it out costs no write.
type Term struct {
	From   Instant       `json:"from"`
	Length time.Duration `json:"length"`
}

// at starts the term again after a reboot, which hides how much of it was served.
func (t Term) at(now Instant) Term {
	if now.Boot != t.From.Boot || now.Uptime < t.From.Uptime {
		t.From = now
	}
	return t
}

// Left returns how much of the term is still to come.
func (t Term) Left(now Instant) time.Duration {
	return max(t.Length-(now.Uptime-t.at(now).From.Uptime), 0)
}

// A Probation is the way back from a revision that has converged.
type Probation struct {
	Term Term `json:"term"`
	// Cleared holds the checks and services that have passed since the term, in runs that
	// skipped others. Only those others can still roll the revision back.
	Cleared []string `json:"cleared,omitempty"`
	// Waiting says that the term has yet to begin, since a change had not been made.
	Waiting bool `json:"waiting,omitempty"`
	// Fallback was good before. It is empty if the revision allows no rollback.
	Fallback Revision `json:"fallback,omitzero"`
	// Journal numbers the undo journal that leads there.
	Journal int `json:"journal"`
	// Watched, Accounts and Held are Fallback's, as in History.
	Watched  []string          `json:"watched,omitempty"`
	Accounts map[string]string `json:"accounts,omitempty"`
	Held     []string          `json:"held,omitempty"`
	// These carry the counts of a Rejection over a try that began well.
	Relapses int `json:"relapses,omitempty"`
	Silences int `json:"silences,omitempty"`
	CutOffs  int `json:"cut_offs,omitempty"`
}

// Probation returns that of Good, if it is not over.
func (h History) Probation() (Probation, bool) {
	if len(h.Probations) == 0 {
		return Probation{}, false
	}
	return h.Probations[len(h.Probations)-1], true
}

// CanFallBack reports whether revision is Good, and would still be rolled back if it failed.
func (h History) CanFallBack(revision Revision) bool {
	probation, _ := h.Probation()
	return revision == h.Good && probation.Fallback != Revision{}
}

// KeepsJournal reports whether a probation may yet need an undo journal.
func (h History) KeepsJournal(number int) bool {
	return slices.ContainsFunc(h.Probations, func(p Probation) bool { return p.Journal == number && p.Fallback != Revision{} })
}

// FallbackLost records that Good's fallback cannot be had any more.
func (h History) FallbackLost() History {
	probation, _ := h.Probation()
	h.Probations = []Probation{{Term: probation.Term}}
	return h
}

// ProveAgain forgets the crashes that have been found, and begins Good's probation anew.
func (h History) ProveAgain(now Instant) History {
	h.Crashes, h.Probations = nil, slices.Clone(h.Probations)
	if last := len(h.Probations) - 1; last >= 0 {
		h.Probations[last].Term.From, h.Probations[last].Cleared = now, nil
	}
	return h
}

// promote makes the revision of a run that converged the good one.
func (h History) promote(run Run) History {
	term := Term{From: run.At, Length: run.Probation}
	switch {
	case h.CanUndo(run.Revision):
		// A source that was rewound has no way back to where it is now.
		rewound := slices.IndexFunc(h.Probations, func(p Probation) bool { return p.Fallback == run.Revision })
		earlier := h.Probations[max(rewound+1, len(h.Probations)+1-maxProbations):]
		h.Probations = append(slices.Clone(earlier), Probation{
			Term: term, Fallback: h.Good, Journal: run.Journal, Watched: h.Watched, Accounts: h.Accounts, Held: h.Held,
			Relapses: h.Rejected.Relapses, Silences: h.Rejected.Silences, CutOffs: h.Rejected.CutOffs,
		})
	case h.Good != Revision{}:
		h.Probations = []Probation{{Term: term}}
	}
	h = h.serve(run).record(run)
	return History{
		Good: run.Revision, Previous: h.previousOf(run.Revision), Watched: run.Watched, Accounts: run.Accounts,
		Probations: h.Probations, Healthy: h.Healthy, Failing: h.Failing, Unfit: h.Unfit,
	}
}

// serve ends the probations whose time is up, and with each all that are older. Only a run
// that has found nothing new can, so one that comes long after the end still counts.
func (h History) serve(run Run) History {
	var left []Probation
	for i, probation := range h.Probations {
		probation.Term = probation.Term.at(run.At)
		if probation.Waiting && !run.Waiting {
			probation.Term.From, probation.Cleared = run.At, nil
		}
		// Newer revisions do not end it, since only its journal leads back from the change that waits.
		probation.Waiting = run.Waiting && (probation.Waiting || i == len(h.Probations)-1)
		soaking := run.Soaking && i == len(h.Probations)-1
		switch {
		case soaking || probation.Waiting || len(h.Crashes) > 0 || probation.Term.Left(run.At) > 0:
		case run.Unchecked:
			probation.Cleared = union(probation.Cleared, common(run.Watched, run.Passed))
		default:
			left = nil
			continue
		}
		left = append(left, probation)
	}
	h.Probations = left
	return h
}

// cleared returns the checks and services that a revision no longer answers for.
func (h History) cleared(revision Revision) []string {
	switch probation, _ := h.Probation(); revision {
	case h.Good:
		return probation.Cleared
	case h.FailingRevision:
		return h.Kept.Cleared
	}
	return nil
}

// fallBack gives up Good for failures that came in its probation.
func (h History) fallBack(failures []Failure, now time.Time) History {
	return h.giveUpGood(Health, failures[0].Reason, now).suspect(failures)
}

func (h History) giveUpGood(cause Cause, reason string, now time.Time) History {
	probation, _ := h.Probation()
	if h.Rejected == (Rejection{}) {
		h.Rejected = Rejection{Relapses: probation.Relapses, Silences: probation.Silences, CutOffs: probation.CutOffs}.failed(h.Good, cause, reason, now)
	} else {
		// The source still offers the newer one, so that is what the host must keep off.
		h.Earlier = append(slices.Clip(h.Earlier), Abandoned{h.Good, reason})
	}
	accounts := h.Accounts
	h.Good, h.Accounts, h.Probations = probation.Fallback, probation.Accounts, h.Probations[:len(h.Probations)-1]
	h.Watched, h.Previous = probation.Watched, h.previousAfter(probation.Fallback)
	h.Phase, h.Crashes, h.FailingRevision, h.Kept = Undoing, nil, Revision{}, Kept{}
	return h.hold(probation.Held...).holdChanged(accounts)
}
