// Package guard holds a computation to limits of CPU time and memory, and to its
// context, whether or not it ever looks at that. It knows nothing of configs.
//
// The work runs in this process, so work that stays within its limits costs nothing
// more. But Go cannot end a goroutine: of work that does not stop when told, only the
// end of the process rids the caller.
package guard

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"
)

const (
	pollInterval = 10 * time.Millisecond
	// stopTime is how long work that has passed a limit gets to stop by itself. It is
	// short, since the work may be filling memory.
	stopTime = 20 * time.Millisecond
	// cancelTime is the same for work whose context has ended.
	cancelTime = 250 * time.Millisecond
)

// Limits are what one piece of work may use.
type Limits struct {
	CPU time.Duration
	// Memory is in bytes.
	Memory uint64
}

// An Overrun says which limit was passed.
type Overrun struct{ limit string }

func (o *Overrun) Error() string { return "it needs more than " + o.limit }

// underWay counts the calls of Run, which share what the process uses.
var underWay atomic.Int64

// Run returns when work has, or else an *Overrun or the cause of ctx. With abandoned,
// work is still running, and nothing that it writes may be read. heavy is called if work
// takes a quarter of its memory, which may be all that a small machine has.
func (l Limits) Run(ctx context.Context, work func(context.Context), heavy func()) (abandoned bool, err error) {
	underWay.Add(1)
	defer underWay.Add(-1)
	limited, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	started, done := make(chan meter, 1), make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // for the thread's clock
		defer runtime.UnlockOSThread()
		started <- startMeter()
		work(limited)
	}()
	used := <-started
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for wasHeavy := false; ; {
		select {
		case <-done:
			return false, nil
		case <-ctx.Done():
			if endsWithin(done, cancelTime) {
				return false, nil
			}
			return true, context.Cause(ctx)
		case <-poll.C:
		}
		if !wasHeavy && used.memory() > l.Memory/4 {
			wasHeavy = true
			defer collectBelow(used.total + l.Memory/10*9*uint64(underWay.Load()))()
			heavy()
		}
		if overrun := l.check(used); overrun != nil {
			cancel(overrun)
			return !endsWithin(done, stopTime), overrun
		}
	}
}

func (l Limits) check(used meter) *Overrun {
	if used.cpu() > l.CPU {
		return &Overrun{fmt.Sprintf("%s of CPU time", l.CPU)}
	}
	// The last fifth is left to garbage and to the runtime. Without such a gap, work
	// that is near the limit would cause one collection after another.
	if used.liveMemory() > l.Memory/10*8 || used.memory() > l.Memory && used.collectedMemory() > l.Memory/10*8 {
		return &Overrun{fmt.Sprintf("%d MiB of memory", l.Memory>>20)}
	}
	return nil
}

func endsWithin(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}
