package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	firstCheckDelay = 100 * time.Millisecond
	maxCheckDelay   = 2 * time.Second
	// minCheckTime lets even the last try get an answer, or a cause worth reporting.
	minCheckTime = 5 * time.Second
)

func (t *task) patience() time.Duration {
	if p, ok := t.Impl.(step.Patient); ok {
		return p.Patience()
	}
	return 0
}

// noteCrash holds no other step up, and does not keep t from starting its thing again.
func (r *run) noteCrash(t *task, crash *step.Crash) {
	if crash == nil {
		return
	}
	fails := crash.Repeated && !r.Plan
	if r.Crashed != nil {
		fails = r.Crashed(t.Step, *crash)
	}
	if fails {
		t.crash = crash.Err
	} else {
		t.warn(crash.Err.Error())
	}
}

// checkHealth gives each health check its turn, whatever became of the others.
func (r *run) checkHealth(ctx context.Context) { r.judge(ctx, r.tasks...) }

func (r *run) judge(ctx context.Context, tasks ...*task) {
	for _, t := range tasks {
		if !t.Kind.HealthCheck || t.excluded || r.hasAnswered(t) {
			continue
		}
		if r.stopped || r.interrupted(ctx) {
			return
		}
		dependencies := r.dependencies(t)
		switch i := slices.IndexFunc(dependencies, (*task).blocked); {
		case r.markIfHeld(t):
		case i >= 0:
			t.skip(dependencies[i])
		case r.Plan && len(r.changes) > 0:
			t.result, t.err = Pending, errors.New("it is judged once the changes are made")
		case r.excuseFor(t) != nil:
			r.tryExcused(ctx, t, r.excuseFor(t))
		default:
			r.announce(t)
			started := time.Now()
			t.result, t.err = OK, r.awaitHealth(ctx, t)
			if r.interruption != nil {
				t.result = "" // its time was not up
			} else if t.err != nil {
				t.result = Failed
			}
			t.duration += time.Since(started)
		}
	}
}

// awaitHealth tries t until it passes, or both its time and its retries are
// spent. A plan tries once.
func (r *run) awaitHealth(ctx context.Context, t *task) error {
	end := time.Now().Add(t.patience())
	for retries, delay := t.Retries, firstCheckDelay; ; delay = min(2*delay, maxCheckDelay) {
		limited, cancel := context.WithTimeout(ctx, min(t.Timeout, max(time.Until(end), minCheckTime)))
		_, err := t.Impl.Check(limited, r.Host, step.Turn{Memo: r.Store.Memo(t.Kind.Name)})
		cancel()
		if err == nil || r.Plan {
			return err
		}
		pause := min(delay, time.Until(end))
		if pause <= 0 {
			if retries--; retries < 0 {
				return fmt.Errorf("not healthy within %s: %w", t.patience(), err)
			}
			pause = t.RetryDelay
		}
		if !r.wait(ctx, pause) {
			return err
		}
	}
}
