package engine

import (
	"context"
	"sync"
	"time"
)

// A stepTimeout is context.WithTimeoutCause, but sets its timer only when something waits
// on it. Most turns take microseconds and wait for nothing, and a timer would add a tenth to each.
type stepTimeout struct {
	parent   context.Context
	limit    time.Duration
	deadline time.Time

	mu sync.Mutex
	// timed is the ordinary context, once it is needed.
	timed    context.Context
	cancel   context.CancelFunc
	finished bool
}

func withStepTimeout(parent context.Context, limit time.Duration) *stepTimeout {
	return &stepTimeout{parent: parent, limit: limit, deadline: time.Now().Add(limit)}
}

// current returns the context that answers for c, which is the parent unless a timer is needed.
func (c *stepTimeout) current(needsTimer bool) context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timed == nil && (needsTimer || c.finished) {
		c.timed, c.cancel = context.WithDeadlineCause(c.parent, c.deadline, timeoutError(c.limit))
		if c.finished {
			c.cancel()
		}
	}
	if c.timed == nil {
		return c.parent
	}
	return c.timed
}

// finish cancels it.
func (c *stepTimeout) finish() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.finished = true
	if c.cancel != nil {
		c.cancel()
	}
}

func (c *stepTimeout) Deadline() (time.Time, bool) { return c.current(true).Deadline() }
func (c *stepTimeout) Done() <-chan struct{}       { return c.current(true).Done() }
func (c *stepTimeout) Err() error                  { return c.current(time.Until(c.deadline) <= 0).Err() }
func (c *stepTimeout) Value(key any) any           { return c.current(false).Value(key) }
