package daemon

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/revision"
	"github.com/hpt-agent/hpt-agent/converge/internal/schedule"
	"github.com/hpt-agent/hpt-agent/source"
)

// maxSourceBackoff is short, since it also delays the push that fixes things.
const maxSourceBackoff = 5 * time.Minute

// firstPullLimit is how long a pull may keep the repair of drift waiting.
const firstPullLimit = 5 * time.Minute

// A sourceFailure is why pulls fail, and when to try again.
type sourceFailure struct {
	schedule.Backoff
	err error
	// slowPulls counts those that have passed their limit.
	slowPulls int
}

// pullLimit grows, so that a large revision comes in the end over a slow link too.
func (f sourceFailure) pullLimit() time.Duration { return firstPullLimit << min(f.slowPulls, 10) }

// after takes the result of a pull into account. With a revision that is not signed the
// server is well, and the signed fix should not wait.
func (f sourceFailure) after(pull error, start time.Time, runs schedule.Schedule) sourceFailure {
	if pull == nil || errors.Is(pull, source.ErrUnverified) {
		return sourceFailure{}
	}
	if errors.Is(pull, revision.ErrSlowPull) {
		f.slowPulls++
	}
	f.failed(pull, start, runs)
	return f
}

// failed adds jitter, so that a fleet does not come back all at once.
func (f *sourceFailure) failed(err error, start time.Time, runs schedule.Schedule) {
	f.err = err
	f.Failed(start, runs.Interval(), maxSourceBackoff, rand.Float64())
}
