package rollback

import (
	"slices"
	"time"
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
	// Cause sums the failures up. Reason explains the cause Lifeline.
	Cause  Cause
	Reason string
	// Failures are in run order. Passed and Unjudged hold the addresses of the other steps:
	// those that succeeded, and those that were skipped or held.
	Failures         []Failure
	Passed, Unjudged []string
	// Watched holds the addresses of the revision's checks and services.
	Watched []string
	// Converged says that every step but the checks did its work, or was held.
	// Unchecked says that a check or a service was skipped.
	Converged, Unchecked bool
	// NoRoom says that a step failed for a full disk.
	NoRoom bool
	// Accounts is as in History. It is needed unless Revision is already Good.
	Accounts map[string]string
	// Changed says that a step has changed the host, or that a run before it that
	// was cut short may have.
	Changed bool
	// Answered says that the source answered after the run; see AwaitsAnswer.
	Answered bool

	// At is when the run ended. Probation is how long the revision's is to last, and
	// Soaking prolongs it while the host's ring still waits for a verdict.
	At        Instant
	Probation time.Duration
	Soaking   bool
	// Waiting says that a change of the revision's own has yet to be made.
	Waiting bool
	// Journal numbers the undo journal that holds the revision's changes.
	Journal int
}

// WholeRun is the address of a failure that is no step's.
const WholeRun = "run"

// A Failure is that of one step.
type Failure struct {
	Address string `json:"address"`
	Reason  string `json:"reason"`
	// Health says that the step is a check or a service.
	Health bool `json:"health,omitempty"`
	// Crash says that a service had died since the run before.
	Crash bool `json:"crash,omitempty"`
}

func addresses(failures []Failure) (names []string) {
	for _, failure := range failures {
		names = append(names, failure.Address)
	}
	return names
}

func ofHealth(failures []Failure) []Failure {
	return filter(failures, func(f Failure) bool { return f.Health })
}

func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// common returns those of names that others has too.
func common(names, others []string) []string {
	return filter(names, func(name string) bool { return slices.Contains(others, name) })
}

func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
