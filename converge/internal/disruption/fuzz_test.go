package disruption

import (
	"testing"
	"time"
)

func FuzzWindow(f *testing.F) {
	f.Add("Mon-Fri,Sun 22:00-05:00 Europe/Berlin")
	f.Fuzz(func(t *testing.T, text string) {
		window, err := ParseWindow(text)
		if now := time.Unix(1_800_000_000, 0); err == nil && window.next(now).Sub(now) > 15*24*time.Hour {
			t.Fatalf("%q does not open within two weeks", text)
		}
	})
}
