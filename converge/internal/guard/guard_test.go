package guard

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// spin computes until the test is over, and never looks at its context.
func spin(t *testing.T) func(context.Context) {
	var over atomic.Bool
	t.Cleanup(func() { over.Store(true) })
	return func(context.Context) {
		for !over.Load() {
			runtime.Gosched()
		}
	}
}

func TestWorkIsHeldToItsCPUTime(t *testing.T) {
	abandoned, err := Limits{50 * time.Millisecond, 1 << 30}.Run(t.Context(), spin(t), nil)
	if !abandoned || err == nil || !strings.Contains(err.Error(), "50ms of CPU time") {
		t.Errorf("abandoned is %t, with %v", abandoned, err)
	}
}

func TestWorkThatWaitsIsNotChargedForOthers(t *testing.T) {
	const limit = 50 * time.Millisecond
	spent := make(chan struct{})
	go func() {
		defer close(spent)
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		for other := startMeter(); readClock(other.threadClock)-other.thread < 4*limit; {
			runtime.Gosched()
		}
	}()
	if _, err := (Limits{limit, 1 << 30}).Run(t.Context(), func(context.Context) { <-spent }, nil); err != nil && runtime.GOOS == "linux" {
		t.Error(err)
	}
}

func TestOnlyMemoryThatIsKeptCounts(t *testing.T) {
	for _, keeps := range []bool{false, true} {
		runtime.GC()
		_, err := Limits{time.Hour, 64 << 20}.Run(t.Context(), func(ctx context.Context) {
			var kept [][]byte
			for range 128 {
				if kept = append(kept, make([]byte, 1<<20)); !keeps {
					kept = nil
				}
			}
			if keeps {
				<-ctx.Done()
			}
			runtime.KeepAlive(kept)
		}, func() {})
		if _, overran := errors.AsType[*Overrun](err); overran != keeps {
			t.Errorf("keeps is %t: %v", keeps, err)
		}
	}
}

func TestWorkThatIgnoresItsContextIsLeftBehind(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if abandoned, err := (Limits{time.Hour, 1 << 30}).Run(ctx, spin(t), nil); !abandoned || !errors.Is(err, context.Canceled) {
		t.Errorf("abandoned is %t, with %v", abandoned, err)
	}
}
