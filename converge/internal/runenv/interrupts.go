package runenv

import (
	"cmp"
	"errors"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
)

// pauseFreshness spares a system call for each of the many steps that take
// microseconds. A pause is no less safe for it: it waits until it has been read.
const pauseFreshness = time.Millisecond

// These say why a run was interrupted between two steps.
var (
	ErrPaused   = errors.New("the host is paused")
	ErrStopping = errors.New("the agent is stopping")
)

// ErrOvertaken ends the context of a slow step or compile.
var ErrOvertaken = errors.New("the run gave way to a newer revision")

// Interrupts are the pauses and the daemon's stop, which a run obeys between steps.
type Interrupts struct {
	stop     <-chan struct{}
	pauses   *state.PauseWatch
	lastRead time.Time
}

// WatchInterrupts has read nothing yet. Call it once the command has the lock, if it
// takes one. stop may be nil.
func (e *Env) WatchInterrupts(stop <-chan struct{}) *Interrupts {
	return &Interrupts{stop: stop, pauses: e.State.WatchPauses(e.locked)}
}

// Check returns why no other step may start, or nil. The engine asks before
// each step, which is also how a pause from another process learns that the
// step before has ended.
func (i *Interrupts) Check() error {
	if i.Stopping() {
		return ErrStopping
	}
	if time.Since(i.lastRead) >= pauseFreshness {
		if err := i.ReadPauses(); err != nil {
			return err
		}
		i.lastRead = time.Now()
	}
	if i.Paused("") != "" {
		return ErrPaused
	}
	return nil
}

// ReadPauses reads them if they have changed.
func (i *Interrupts) ReadPauses() error { return i.pauses.Refresh() }

// Stopping reports whether the daemon has been asked to stop.
func (i *Interrupts) Stopping() bool {
	select {
	case <-i.stop:
		return true
	default:
		return false
	}
}

// StepPaused says why a step is paused, under its address or an earlier one, or returns "".
func (i *Interrupts) StepPaused(s *desired.Step) string {
	return cmp.Or(i.Paused(string(s.Address)), i.Paused(s.StateKey()))
}

// Paused says why a step is paused, or for "" the whole host. It returns "" if it is not.
func (i *Interrupts) Paused(address string) string {
	pause, ok := i.pauses.Find(address)
	if !ok {
		return ""
	}
	why := "paused"
	if !pause.Until.IsZero() {
		why += " until " + pause.Until.UTC().Format(time.RFC3339)
	}
	if pause.Reason != "" {
		why += ": " + pause.Reason
	}
	return why
}
