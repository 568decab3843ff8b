package transfer

import (
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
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

func TestAGitServerMayTakeLongToMakeItsPackButNotForEver(t *testing.T) {
	for preparation, wantOutage := range map[time.Duration]bool{10 * time.Minute: false, 20 * time.Minute: true} {
		synctest.Test(t, func(t *testing.T) {
			reply, server := io.Pipe()
			go func() {
				defer server.Close()
				for end := time.Now().Add(preparation); time.Now().Before(end); time.Sleep(5 * time.Second) {
					if _, err := io.WriteString(server, "0005\x01"); err != nil {
						return
					}
				}
				_, _ = io.WriteString(server, "0009\x01PACK0000")
			}()
			watch := NewWatchdog(t.Context())
			defer watch.End()
			packets := pktline.NewScanner(watch.Watch(reply, defaultStall))
			for packets.Scan() && len(packets.Bytes()) > 0 {
				continue
			}
			if err := packets.Err(); (err != nil) != wantOutage {
				t.Errorf("after %s: %v", preparation, err)
			}
			_ = reply.Close()
			time.Sleep(time.Minute) // for the server to end
		})
	}
}
