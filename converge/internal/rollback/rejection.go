package rollback

import "time"

const (
	// maxTries is for failures that may pass, such as a mirror that is down.
	maxTries = 3
	// maxCutOffs allows for one coincidence.
	maxCutOffs = 2
	// promptRetries are those that follow at once when a check passes again. Later ones back
	// off, since a check that is merely slow to recover would have the host go to and fro.
	promptRetries = 2

	firstBackOff = time.Minute
	maxBackOff   = 30 * time.Minute
)

// A Rejection is a revision that was rolled back, with its last failure.
type Rejection struct {
	Revision Revision  `json:"revision"`
	At       time.Time `json:"at"`
	Cause    Cause     `json:"cause"`
	Reason   string    `json:"reason"`
	// Condemned says that only the operator can have it tried again.
	Condemned bool `json:"condemned,omitempty"`
	// Waiting says that the fallback has failed the same check, and still does.
	Waiting bool `json:"waiting,omitempty"`
	// InDoubt says that a service died, and that the fallback has yet to show that it does better.
	InDoubt bool `json:"in_doubt,omitempty"`
	// Retrying says that another try has begun. It is seen through, or the host
	// would be left with half of it.
	Retrying bool `json:"retrying,omitempty"`
	// Failures counts the rollbacks for the cause Step, Relapses those for Health, and
	// Silences those for Lifeline. CutOffs counts the silences that the rollback put an end to.
	Failures int `json:"failures,omitempty"`
	Relapses int `json:"relapses,omitempty"`
	Silences int `json:"silences,omitempty"`
	CutOffs  int `json:"cut_offs,omitempty"`
}

// An Abandoned revision had converged, and failed on the way back from a newer one.
type Abandoned struct {
	Revision Revision `json:"revision"`
	Reason   string   `json:"reason"`
}

// failed condemns only for steps. For the other causes, the rollback must first show whose fault it was.
func (r Rejection) failed(revision Revision, cause Cause, reason string, now time.Time) Rejection {
	r.Revision, r.At, r.Cause, r.Reason = revision, now, cause, reason
	r.Condemned, r.Retrying, r.Waiting = false, false, false
	switch cause {
	case Lifeline:
		r.Silences++
	case Health:
		r.Relapses++
	default:
		r.Failures++
		r.Condemned = r.Failures >= maxTries
	}
	return r
}

func (r Rejection) undecided() bool { return r.Cause == Health && !r.Condemned }

// Blamed reports whether the failure counts against the revision, and not against an outage.
func (r Rejection) Blamed() bool {
	return !r.undecided() && (r.Cause != Lifeline || r.CutOffs > 0)
}

func (r Rejection) cutOff() Rejection {
	r.CutOffs++
	r.Condemned = r.CutOffs >= maxCutOffs
	return r
}

// RetryAt returns when a revision that is not condemned is tried again, provided
// that the source answers.
func (r Rejection) RetryAt() time.Time {
	waits := r.Failures
	switch {
	case r.Waiting:
		// The fallback may never pass again, as when the revision was to mend that.
		return r.At.Add(maxBackOff)
	case r.Cause == Health:
		waits = r.Relapses - promptRetries
	case r.Cause == Lifeline:
		waits = r.Silences - 1
	}
	if waits <= 0 {
		return r.At
	}
	return r.At.Add(min(firstBackOff<<min(2*(waits-1), 10), maxBackOff))
}

// due does not wait for a clock that has been set back to catch up.
func (r Rejection) due(now time.Time) bool {
	return r.Retrying || !r.Condemned && (!now.Before(r.RetryAt()) || now.Before(r.At))
}
