package node

import (
	"testing"
	"time"
)

func TestAFailedReplacementWaitsLongerEachTime(t *testing.T) {
	at := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for tries, wait := range map[int]time.Duration{1: time.Hour, 2: 2 * time.Hour, 5: 16 * time.Hour, 6: 24 * time.Hour, 1000: 24 * time.Hour} {
		s, provisioningPending := &backoff{Tries: tries, At: at, Timeout: time.Minute}, at.Add(wait)
		if s.isDue(provisioningPending.Add(-time.Second), time.Minute+time.Second) || !s.isDue(provisioningPending, time.Minute) {
			t.Errorf("after %d tries it is due at %v, want %v", tries, s.retryAt(), provisioningPending)
		}
		if !s.isDue(at, 2*time.Minute) || !s.isDue(at.Add(-time.Second), time.Minute) {
			t.Errorf("after %d tries it waits although the timeout was raised, or the clock set back", tries)
		}
	}
}
