package rollback

import (
	"slices"
	"time"
)

// crashDoubt is how long after a rollback the same service may yet die under the fallback.
// It has only just been restarted when the rollback ends, which proves little.
const crashDoubt = 10 * time.Minute

// Crashed records that a service was found dead, for the next run that is judged.
func (h History) Crashed(address, reason string) History {
	if !slices.Contains(addresses(h.Crashes), address) {
		h.Crashes = append(slices.Clip(h.Crashes), Failure{Address: address, Reason: reason, Health: true, Crash: true})
	}
	return h
}

// AnswersForCrashes reports whether revision was in force when a service died that is
// found dead now. Otherwise it may well be the fix.
func (h History) AnswersForCrashes(revision Revision) bool {
	return h.Phase == Steady && (revision == h.Good || revision == h.FailingRevision)
}

// failures returns those that count against the run's revision.
func (h History) failures(run Run) []Failure {
	if !h.AnswersForCrashes(run.Revision) {
		return run.Failures
	}
	return slices.Concat(h.Crashes, run.Failures)
}

// knowsWhatFails is false if an earlier version has stored only that something did.
func (h History) knowsWhatFails() bool { return h.Healthy || len(h.Failing) > 0 }

// Regressions returns the failures of a run that the host did not have before.
func (h History) Regressions(run Run) []Failure {
	if !h.knowsWhatFails() || run.Revision == h.FailingRevision && h.Kept.Term == (Term{}) && !run.Converged {
		return nil
	}
	// Where steps were failing, another may only be the same trouble under a new name, or
	// a fix that is half done. It is not worth undoing several revisions either.
	alone := h.Kept.Revisions == 0 || h.Kept.Revisions == 1 && run.Revision == h.FailingRevision
	stepsCount := !h.Stuck || alone && !run.NoRoom && len(common(h.Failing, run.Passed)) == len(h.Failing)
	retried := h.Rejected.Retrying && h.Rejected.Cause == Health
	return filter(h.failures(run), func(f Failure) bool {
		if !f.Health {
			return stepsCount
		}
		if slices.Contains(h.cleared(run.Revision), f.Address) {
			return false
		}
		return !slices.Contains(h.Failing, f.Address) || retried && slices.Contains(h.Suspects, f.Address)
	})
}

// Excuse has the next verdict take failures for ones that the host had before.
func (h History) Excuse(failures []Failure) History {
	h.Failing = union(h.Failing, addresses(failures))
	return h
}

// record makes a run the one that the next is compared with. A step that it says
// nothing of stays as it was.
func (h History) record(run Run) History {
	unjudged := slices.Concat(run.Unjudged, addresses(h.Crashes))
	h.Failing = union(addresses(h.failures(run)), common(h.Failing, unjudged))
	h.Healthy, h.Stuck, h.Crashes = run.Cause == None, !run.Converged, nil
	h.Unfit = h.Unfit && !h.Healthy
	return h
}

// suspect notes which checks and services the fallback must pass to prove the rejected revision bad.
func (h History) suspect(failures []Failure) History {
	failures = ofHealth(failures)
	h.Suspects = union(addresses(failures))
	onlyCrashes := len(failures) > 0 && len(common(h.Suspects, addresses(filter(failures, func(f Failure) bool { return f.Crash })))) == len(h.Suspects)
	h.Rejected.InDoubt = h.Rejected.undecided() && onlyCrashes
	return h
}

func (h History) suspected(failures []Failure) []Failure {
	return filter(failures, func(f Failure) bool { return slices.Contains(h.Suspects, f.Address) })
}

// worthAskingFurther returns the suspects that Good has failed too, and that its own fallback
// has as well. Only that can still tell a defect which both revisions share from an outage.
func (h History) worthAskingFurther(run Run) []Failure {
	probation, _ := h.Probation()
	return filter(h.suspected(run.Failures), func(f Failure) bool {
		return slices.Contains(probation.Watched, f.Address) && !slices.Contains(probation.Cleared, f.Address)
	})
}

// compare judges a rejected revision by the run that ends its rollback.
func (h History) compare(run Run) History {
	open := common(h.Suspects, slices.Concat(addresses(run.Failures), run.Unjudged))
	last := len(h.worthAskingFurther(run)) == 0
	if h.Rejected.undecided() {
		h.Rejected.Condemned = len(open) == 0 || len(common(h.Suspects, run.Passed)) > 0
		h.Rejected.Waiting = !h.Rejected.Condemned
	}
	if len(open) > 0 {
		h.Suspects = open
	}
	if len(open) > 0 && last {
		h.Earlier = nil // there is nothing to say against them either
	}
	return h
}

// reconsider judges a rejected revision by a later run of the good one.
func (h History) reconsider(run Run, now time.Time) History {
	failing := common(h.Suspects, slices.Concat(addresses(h.failures(run)), run.Unjudged))
	switch crashed := common(h.Suspects, addresses(h.Crashes)); {
	case h.Rejected.InDoubt && len(crashed) == len(h.Suspects):
		h.Rejected.Condemned, h.Rejected.Waiting, h.Rejected.InDoubt, h.Earlier = false, true, false, nil
	case h.Rejected.InDoubt && now.Sub(h.Rejected.At).Abs() >= crashDoubt:
		h.Rejected.InDoubt = false
	}
	h.Rejected.Waiting = h.Rejected.Waiting && len(failing) > 0
	return h
}

// Unhealthy returns the revisions that have broken a check or a service here, by a comparison
// with the revision before. That holds whatever else fails on the host.
func (h History) Unhealthy() (ids []string) {
	if h.Unfit && h.FailingRevision != (Revision{}) {
		return []string{h.FailingRevision.ID}
	}
	if h.Unfit {
		ids = append(ids, h.Good.ID)
	}
	if h.Phase != Steady || h.Rejected.Retrying {
		return ids
	}
	if h.Rejected.Cause == Health && h.Rejected.Condemned {
		ids = append(ids, h.Rejected.Revision.ID)
	}
	for _, earlier := range h.Earlier {
		ids = append(ids, earlier.Revision.ID)
	}
	return ids
}
