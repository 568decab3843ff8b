package transfer

import (
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

// A pacedReader gives a chunk every ten seconds, for ever.
type pacedReader struct{ chunk int }

func (r pacedReader) Read(p []byte) (int, error) {
	time.Sleep(10 * time.Second)
	return min(r.chunk, len(p)), nil
}

func TestATrickleIsAnOutageAndASlowLinkIsNot(t *testing.T) {
	for chunk, trickles := range map[int]bool{1: true, 4 << 10: true, 8 << 10: false} {
		synctest.Test(t, func(t *testing.T) {
			watch := NewWatchdog(t.Context())
			defer watch.End()
			began := time.Now()
			_, err := io.CopyN(io.Discard, watch.Watch(pacedReader{chunk}, defaultStall), 4<<20)
			if took := time.Since(began); errors.Is(err, ErrSilence) != trickles || trickles && took > 3*time.Minute {
				t.Errorf("%d bytes at a time: %v after %s", chunk, err, took)
			}
		})
	}
}
