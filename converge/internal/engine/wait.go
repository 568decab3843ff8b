package engine

import (
	"context"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// awaitInPlace is the turn, in a pass, of a health check that the steps after it wait for.
func (r *run) awaitInPlace(ctx context.Context, t *task) {
	if t.waived {
		return
	}
	if r.halfDone && t.result == "" && r.barrierBefore(t) != nil {
		r.skipBehindBarrier(t)
	}
	r.judge(ctx, t)
	t.seen = len(r.changes)
	if r.Restoring && t.result == Failed {
		// What only the failed revision had may be the cause, and it is pruned only if no step has failed.
		t.result, t.err, t.waived = "", nil, true
	}
}

// hasAnswered reports whether a check that waits needs no other try: it has failed, or
// nothing has changed since it passed.
func (r *run) hasAnswered(t *task) bool {
	return t.waits() && (t.blocked() || t.result == OK && t.seen == len(r.changes))
}

func (t *task) waits() bool { return step.Waits(t.Impl) }
