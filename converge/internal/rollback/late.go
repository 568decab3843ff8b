package rollback

import (
	"cmp"
	"time"
)

// A change that has waited is made under a revision that is good already, and may be that of
// an older one. If the source then falls silent, the host goes back through the revisions
// under which the change has waited, until the source answers.

// ChangesLate reports whether revision is Good, had a change waiting when it was last judged,
// and has a way back.
func (h History) ChangesLate(revision Revision) bool {
	probation, _ := h.Probation()
	return probation.Waiting && h.CanFallBack(revision)
}

// mayBeCutOffLate is for a run of Good. A change that still waits cannot be why the source is
// silent after the rollback of a newer revision.
func (h History) mayBeCutOffLate(run Run) bool {
	stillSilent := h.AwaitsAnswer(run) && !run.Answered && (h.Silent || !run.Waiting)
	return h.ChangesLate(run.Revision) && (run.Cause == Lifeline || stillSilent)
}

func (h History) fallBackInSilence(run Run, now time.Time) History {
	h = h.giveUpGood(Lifeline, cmp.Or(run.Reason, "the source was still out of reach under it"), now)
	h.Silent = true
	return h
}

// heard takes what the source did after a rollback that goes no further back for its silence.
func (h History) heard(answered bool) History {
	switch {
	case !answered:
		h.Earlier = nil // the server is down, which says nothing against them
	case h.Rejected.Cause == Lifeline:
		h.Rejected = h.Rejected.cutOff()
	}
	h.Silent = false
	return h
}
