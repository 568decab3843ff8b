package proc

import (
	"context"
	"fmt"
	"time"
)

// idleSamples is how often a command is looked at in the time that it may be idle.
const idleSamples = 10

// Patience ends users' commands that hang, well before their context does. It leaves alone
// the programs that the agent runs of its own accord. A zero field sets no limit.
type Patience struct {
	// Total is how long a command may take.
	Total time.Duration
	// Idle is how long its processes may go without using the CPU, reading or writing. One
	// that has a socket open is never idle, since a server may be doing its work.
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

func endIfIdle(ctx context.Context, cancel context.CancelCauseFunc, pid int, idle time.Duration) {
	var last string
	for same := 0; same < idleSamples; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(idle / idleSamples):
		}
		if now := activity(pid); now == "" || now != last {
			last, same = now, 0
		} else {
			same++
		}
	}
	cancel(fmt.Errorf("it has done nothing for %s; set the step's timeout if it needs to wait so long", idle))
}
