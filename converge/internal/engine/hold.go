package engine

import (
	"context"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// stopPoll is how often a run that only waits asks Options.Stop.
const stopPoll = 250 * time.Millisecond

// A Hold keeps a step from its turns. The step blocks nothing, and keeps any
// refresh that it is owed. The zero Hold lets it run.
type Hold struct {
	Reason string
	// Instead, if set, takes the step's turns, and is the part of it that the hold lets through.
	Instead step.Step
	// Paused says that the operator has asked for it. No other hold keeps back a revocation.
	Paused bool
	// Failing marks a step that has failed in earlier runs. With a Reason it is
	// backing off, and counts as failed; without one it is due for another try.
	// Checks never back off, since they are how a recovery is noticed.
	Failing bool
	// LastError is that of the last try of a step that is backing off.
	LastError string
}

func (r *run) isHeld(t *task) bool {
	if r.Hold != nil {
		t.hold = r.Hold(t.Step, t.touches())
	}
	return t.hold.Reason != "" && t.hold.Instead == nil && (!t.hold.Failing || !t.Kind.HealthCheck)
}

// enforced counts a step that is backing off, since it is still meant to hold.
func (r *run) enforced() (steps []step.Step) {
	for _, t := range r.tasks {
		if !t.excluded && (!r.isHeld(t) || t.hold.Failing) {
			steps = append(steps, t.Impl)
		}
	}
	return steps
}

// markIfHeld gives a held step its result, and reports whether t is one. A step
// that changed in an earlier pass keeps that result.
func (r *run) markIfHeld(t *task) bool {
	if !r.isHeld(t) {
		return false
	}
	if t.applied {
		return true
	}
	t.markHeld(t.hold.Reason)
	if t.hold.Failing {
		t.result, t.backedOff = Failed, true
	}
	return true
}

// heldSupplier returns a held step that t relies on, if there is one.
func (r *run) heldSupplier(t *task) *task {
	for _, other := range r.tasks {
		needed := func(thing step.Thing) bool { return slices.Contains(t.footprint.Needs, thing) }
		if other.result == Held && (slices.Contains(t.DependsOn, other.Step) || other.touchesAny(needed)) {
			return other
		}
	}
	return nil
}

// interrupted reports whether the run is to end before its next turn.
func (r *run) interrupted(ctx context.Context) bool {
	if r.interruption == nil {
		r.interruption = cancellation(ctx)
	}
	if r.interruption == nil && r.Stop != nil {
		r.interruption = r.Stop()
	}
	return r.interruption != nil
}

// wait lets time pass before another try, and reports whether there is to be one.
func (r *run) wait(ctx context.Context, delay time.Duration) bool {
	for end := time.Now().Add(delay); !r.interrupted(ctx); {
		left := time.Until(end)
		if left <= 0 {
			r.Host.InvalidateCache()
			return true
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(left, stopPoll)):
		}
	}
	return false
}
