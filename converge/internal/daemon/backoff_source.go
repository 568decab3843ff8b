package daemon

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/schedule"
	"github.com/hpt-agent/hpt-agent/source"
)

// maxSourceBackoff is short, since it also delays the push that fixes things.
const maxSourceBackoff = 5 * time.Minute

// A sourceFailure is why pulls fail, and when to try again.
type sourceFailure struct {
	schedule.Backoff
	err error
}

// after takes the result of a pull into account. With a revision that is not signed the
// server is well, and the signed fix should not wait.
func (f sourceFailure) after(pull error, start time.Time, runs schedule.Schedule) sourceFailure {
	if pull == nil || errors.Is(pull, source.ErrUnverified) {
		return sourceFailure{}
	}
	f.failed(pull, start, runs)
	return f
}

// failed adds jitter, so that a fleet does not come back all at once.
func (f *sourceFailure) failed(err error, start time.Time, runs schedule.Schedule) {
	f.err = err
	f.Failed(start, runs.Interval(), maxSourceBackoff, rand.Float64())
}
