package daemon

import (
	"fmt"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/deploy"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/schedule"
)

const maxStepBackoff = 30 * time.Minute

// stepFailures are the steps of one revision that failed when last tried.
type stepFailures struct {
	revision string
	steps    map[string]stepFailure
}

type stepFailure struct {
	schedule.Backoff
	// cause is the error of its last try, and wait what it reports until the next.
	cause, wait string
}

// retryNow ends the waits. The steps are still known to fail, so they do not
// stop the others.
func (f *stepFailures) retryNow() {
	for address := range f.steps {
		f.steps[address] = stepFailure{}
	}
}

// holds returns one for each failing step. Unless the step is due for another try at
// now, it says why the step waits.
func (f *stepFailures) holds(now time.Time) map[string]engine.Hold {
	holds := map[string]engine.Hold{}
	for address, failure := range f.steps {
		hold := engine.Hold{Failing: true}
		if !failure.Due(now) {
			hold.Reason, hold.LastError = failure.wait, failure.cause
		}
		holds[address] = hold
	}
	return holds
}

// after returns the steps that are failing once a run that began at start is over.
func (f *stepFailures) after(result deploy.Result, start time.Time, runs schedule.Schedule) stepFailures {
	if result.Outcome.Passes == 0 {
		return *f
	}
	next := stepFailures{revision: result.Report.Revision, steps: map[string]stepFailure{}}
	known := f.steps
	if f.revision != next.revision {
		known = nil
	}
	for _, s := range result.Outcome.Steps {
		if slices.Contains(result.Outcome.Crashed, s.Address) {
			continue // it did start the service again, and a wait would only leave that down
		}
		failure, failing := known[s.Address]
		if _, waited := result.Outcome.BackedOff[s.Address]; s.Result == engine.Failed && !waited {
			failure.Failed(start, runs.Interval(), maxStepBackoff, 0)
			nextTry := runs.Next(failure.Until, result.Report.Host).UTC().Format(time.RFC3339)
			failure.cause = s.Error
			failure.wait = fmt.Sprintf("%s (failed %d times; the next try is at %s)", s.Error, failure.Failures, nextTry)
		}
		if s.Result == engine.Failed || s.Result == engine.Skipped && failing {
			next.steps[s.Address] = failure
		}
	}
	return next
}
