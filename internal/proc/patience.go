package proc

import (
	"context"
	"fmt"
	"time"
)

const (
	// idleSamples is how often a command is looked at in the time that it may be idle.
	idleSamples = 10
	// pollLooks is how often, for one sample, a command that polls is looked at to find it asleep.
	pollLooks = 60
	// An idle program may still wake now and then, and so use one part in idleShare of the
	// CPU. A download that has stalled may still print a meter, of up to idleDownload bytes.
	idleShare, idleDownload = 500, 64 << 10
)

// Patience ends users' commands that hang, well before their context does. It leaves alone
// the programs that the agent runs of its own accord. A zero field sets no limit.
type Patience struct {
	// Total is how long a command may take.
	Total time.Duration
	// Idle is how long its processes may go without using the CPU, reading or writing, or how
	// long it may poll. One with a connection is never idle, since a server may be doing its
	// work, unless it is a plain download.
	Idle time.Duration
}

type patienceKey struct{}

// WithPatience applies patience to each command that is run with the context.
func WithPatience(ctx context.Context, patience Patience) context.Context {
	return context.WithValue(ctx, patienceKey{}, patience)
}

// limit returns the context for a command whose first process is pid.
func limit(ctx context.Context, command Command, pid int) (context.Context, func()) {
	patience, ok := ctx.Value(patienceKey{}).(Patience)
	if !ok || command.Script == nil && command.StatusName == "" {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	if patience.Idle > 0 {
		go endIfIdle(ctx, cancel, pid, patience.Idle)
		if command.Polls {
			go endIfPolling(ctx, cancel, pid, patience.Idle)
		}
	}
	if patience.Total == 0 {
		return ctx, func() { cancel(nil) }
	}
	timer := time.AfterFunc(patience.Total, func() {
		cancel(fmt.Errorf("it gave no answer within %s; set the step's timeout if it needs longer", patience.Total))
	})
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// An activity is what a command's processes have done so far.
type activity struct {
	processes string
	cpu       time.Duration
	// These count bytes. downloaded is that of the programs that only fetch.
	transferred, downloaded int64
}

func (a activity) isIdleSince(before activity, idle time.Duration) bool {
	return a.processes != "" && a.processes == before.processes && a.transferred == before.transferred &&
		a.cpu-before.cpu <= idle/idleShare && a.downloaded-before.downloaded < idleDownload
}

func endIfIdle(ctx context.Context, cancel context.CancelCauseFunc, pid int, idle time.Duration) {
	var before activity
	for same := 0; same < idleSamples; {
		if !sleep(ctx, idle/idleSamples) {
			return
		}
		if now := activityOf(pid); now.isIdleSince(before, idle) {
			same++
		} else {
			before, same = now, 0
		}
	}
	cancel(fmt.Errorf("it has done nothing for %s; set the step's timeout if it needs to wait so long", idle))
}

// endIfPolling ends a command that is found between two tries in sample after sample. It does
// so at such a moment, and so interrupts no work.
func endIfPolling(ctx context.Context, cancel context.CancelCauseFunc, pid int, idle time.Duration) {
	look := idle / idleSamples / pollLooks
	for samples, misses := 0, 0; sleep(ctx, look); {
		if !isBetweenTries(pid) {
			if misses++; misses >= pollLooks {
				samples = 0
			}
			continue
		}
		if samples == idleSamples {
			cancel(fmt.Errorf("it has polled in vain for %s; set the step's timeout if it needs to wait so long", idle))
			return
		}
		samples, misses = samples+1, 0
		sleep(ctx, idle/idleSamples-look)
	}
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
