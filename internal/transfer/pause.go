package transfer

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"
)

const (
	// maxPause bounds a Retry-After, so that one wrong answer cannot cut a host off for long.
	maxPause = time.Hour
	// maxPauseInRequest is the longest pause that a request waits for. During a longer one it fails.
	maxPauseInRequest = 5 * time.Second
)

// pauses holds the last pause that each server asked for, by serverOf. It belongs to the
// process, since a Transport lasts for one run at most, and a daemon must obey across runs.
var pauses sync.Map

// A pause is a server's request not to be contacted for a while.
type pause struct {
	status StatusError
	until  time.Time
}

func serverOf(u *url.URL) string { return u.Scheme + "://" + u.Host }

// recordPause reports whether a refusal has a Retry-After, and if so stores it. Some
// forges limit their rate with a 403.
func recordPause(u *url.URL, resp *http.Response) bool {
	status := StatusError(resp.StatusCode)
	if !status.Temporary() && status != http.StatusForbidden {
		return false
	}
	wait, found := retryAfter(resp.Header)
	if found {
		pauses.Store(serverOf(u), pause{status: status, until: time.Now().Add(wait)})
	}
	return found
}

// retryAfter reads a number of seconds, or a date. A date is by the server's clock.
func retryAfter(header http.Header) (wait time.Duration, found bool) {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, maxPause.Seconds()) * float64(time.Second)), true
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	now, _ := http.ParseTime(header.Get("Date")) // without one, this host's clock serves
	return min(max(until.Sub(cmp.Or(now, time.Now())), 0), maxPause), true
}

// awaitPause waits for at least delay, and until the request's server may be contacted.
func awaitPause(req *http.Request, delay time.Duration) error {
	stored, _ := pauses.Load(serverOf(req.URL))
	if p, found := stored.(pause); found {
		if delay = max(delay, time.Until(p.until)); delay > maxPauseInRequest {
			return &Outage{Cause: fmt.Errorf("%w, and asks for a pause until %s", p.status, p.until.Format(time.TimeOnly+" MST"))}
		}
	}
	return Sleep(req.Context(), delay)
}

// Sleep waits for delay, or until ctx ends.
func Sleep(ctx context.Context, delay time.Duration) error {
	if delay <= 0 {
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(delay):
		return nil
	}
}
