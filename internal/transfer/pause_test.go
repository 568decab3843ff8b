package transfer

import (
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"
)

func TestALongPauseOutlastsTheTransport(t *testing.T) {
	for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable, http.StatusForbidden} {
		var tries atomic.Int32
		address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			tries.Add(1)
			w.Header().Set("Retry-After", "600")
			w.WriteHeader(status)
		})
		t.Cleanup(func() { pauses.Delete(address) })
		for _, name := range []string{"/a", "/a", "/b"} {
			_, err := get(t.Context(), New(noEnv, Deadlines{Answer: time.Minute}), address+name)
			if !IsOutage(err) || errors.Is(err, ErrSilence) || tries.Load() != 1 {
				t.Errorf("%d: %v after %d tries", status, err, tries.Load())
			}
		}
	}
}

func TestAShortPauseIsWaitedFor(t *testing.T) {
	var until atomic.Pointer[time.Time]
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if until.CompareAndSwap(nil, new(time.Now().Add(time.Second))) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		} else if time.Now().After(*until.Load()) {
			_, _ = io.WriteString(w, "waited")
		}
	})
	if got, err := get(t.Context(), New(noEnv, Deadlines{Answer: time.Minute}), address); got != "waited" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRetryAfterValues(t *testing.T) {
	const none = -1
	for value, want := range map[string]time.Duration{
		"120": 2 * time.Minute, "0": 0, "86400": time.Hour, "99999999999999999999": time.Hour,
		"Mon, 01 Jan 2001 00:10:00 GMT": 10 * time.Minute, "Tue, 02 Jan 2001 00:00:00 GMT": time.Hour, "Sun, 31 Dec 2000 00:00:00 GMT": 0,
		"": none, "soon": none, "-5": none, "NaN": none,
	} {
		got, found := retryAfter(http.Header{"Retry-After": {value}, "Date": {"Mon, 01 Jan 2001 00:00:00 GMT"}})
		if found != (want != none) || found && got != want {
			t.Errorf("%q: got %v, %t; want %v", value, got, found, want)
		}
	}
}
