package engine

import (
	"context"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// awaitInPlace is the turn, in a pass, of a health check that the steps after it wait for.
func (r *run) awaitInPlace(ctx context.Context, t *task) {
	if t.waived {
		return
	}
	if !r.hasAnswered(t) {
		r.refreshBefore(ctx, t)
	}
	if r.halfDone && t.result == "" && r.barrierBefore(t) != nil {
		r.skipBehindBarrier(t)
	}
	hadFailed := t.result == Failed
	r.judge(ctx, t)
	if t.result == Failed && !hadFailed {
		// A refresh may be waiting for a later step, which in turn waits for this check.
		r.hurried = true
		refreshed := r.refreshBefore(ctx, t)
		if r.hurried = false; refreshed && !r.stopped && r.barriers == nil {
			t.result, t.err = "", nil
			r.judge(ctx, t)
		}
	}
	t.seen = len(r.changes)
	if r.Restoring && t.result == Failed {
		// What only the failed revision had may be the cause, and it is pruned only if no step has failed.
		t.result, t.err, t.waived = "", nil, true
	}
}

// refreshBefore makes the refreshes that are due to the steps before a check, which would
// otherwise judge a service by the config that it had. It reports whether any changed the host.
func (r *run) refreshBefore(ctx context.Context, check *task) bool {
	before := len(r.changes)
	var tried []*task
	isDue := func(t *task) bool {
		_, due := r.refreshDue(t)
		return due && !t.Kind.HealthCheck && !t.blocked() && !slices.Contains(tried, t)
	}
	for !r.Plan && !r.stopped && !check.excluded {
		i := slices.IndexFunc(r.tasks[:check.position], isDue)
		if i < 0 {
			break
		}
		t := r.tasks[i]
		tried = append(tried, t)
		r.announce(t)
		r.turn(ctx, t)
		r.stopped = r.interruption != nil || !r.continuesAfter(t)
	}
	return len(r.changes) > before
}

// hasAnswered reports whether a check that waits needs no other try: it has failed, or
// nothing has changed since it passed.
func (r *run) hasAnswered(t *task) bool {
	return t.waits() && (t.blocked() || t.result == OK && t.seen == len(r.changes))
}

func (t *task) waits() bool { return step.Waits(t.Impl) }
