package converge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/settings"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
)

const (
	maxPauses      = 1000
	maxPauseReason = 500
)

// A Pause stops the whole host, or holds one step.
type Pause = state.Pause

// Pause stops the runs of this host or, given addresses, holds those steps. A
// length of 0 lasts until Resume. It returns the pauses that it made, once any
// step that was in progress has ended, unless that step is the caller.
func (a *Agent) Pause(ctx context.Context, length time.Duration, reason string, addresses ...string) ([]Pause, error) {
	if length < 0 {
		return nil, errors.New("cannot pause for a negative time")
	}
	if len(reason) > maxPauseReason {
		return nil, fmt.Errorf("the reason is longer than %d bytes; shorten it", maxPauseReason)
	}
	j, err := a.beginPause()
	if err != nil {
		return nil, err
	}
	defer j.end()
	if addresses, err = j.stepsToHold(addresses); err != nil {
		return nil, err
	}
	// Or the first run on a clone would take this pause for the image's.
	if err := j.checkMachine(); err != nil {
		return nil, err
	}
	now := time.Now().UTC()
	made := make([]Pause, len(addresses))
	for i, address := range addresses {
		if made[i] = (Pause{Address: address, Since: now.Truncate(time.Second), Reason: reason}); length > 0 {
			made[i].Until = now.Add(length + time.Second - 1).Truncate(time.Second)
		}
	}
	serial, err := j.editPauses(func(pauses []Pause) ([]Pause, error) {
		pauses = slices.DeleteFunc(pauses, func(p Pause) bool { return slices.Contains(addresses, p.Address) })
		if pauses = append(pauses, made...); len(pauses) > maxPauses {
			return nil, fmt.Errorf("cannot hold more than %d steps; pause the whole host instead", maxPauses)
		}
		return pauses, nil
	})
	if err != nil {
		return nil, err
	}
	if j.state.InsideRun() {
		return made, nil
	}
	if !j.state.Exists() {
		a.notice(fmt.Sprintf("No run has used %s yet.", j.state))
	}
	if err := j.state.AwaitPause(ctx, serial, func() { a.notice("Waiting for the current step to end.") }); err != nil {
		return nil, fmt.Errorf("the pause is in force, but a step may still be running: %w", err)
	}
	return made, nil
}

// Resume ends every pause or, given addresses, the holds on those steps. It
// returns the pauses that it ended.
func (a *Agent) Resume(addresses ...string) ([]Pause, error) {
	j, err := a.beginPause()
	if err != nil {
		return nil, err
	}
	defer j.end()
	ended := []Pause{}
	if pauses, err := j.state.Pauses(time.Now()); err != nil || len(pauses)+len(addresses) == 0 {
		return ended, err
	}
	_, err = j.editPauses(func(pauses []Pause) (left []Pause, err error) {
		var held []string
		for _, pause := range pauses {
			if pause.Address != "" {
				held = append(held, pause.Address)
			}
		}
		for _, address := range addresses {
			if _, err := matchAddresses([]string{address}, held); err != nil {
				return nil, fmt.Errorf("no hold matches %s; \"hpt-agent status\" lists them", address)
			}
		}
		named, _ := matchAddresses(addresses, held)
		for _, pause := range pauses {
			if len(addresses) == 0 || slices.Contains(named, pause.Address) {
				ended = append(ended, pause)
			} else {
				left = append(left, pause)
			}
		}
		return left, nil
	})
	return ended, err
}

// beginPause does without the agent config if that is broken, which may be the
// very reason to pause.
func (a *Agent) beginPause() (*job, error) {
	dir, err := a.runsDir()
	if err != nil {
		return nil, err
	}
	loaded, err := settings.Load(a.ConfigFile)
	if err != nil {
		loaded = &settings.Settings{}
	}
	return a.newJob(loaded, dir), nil
}

func (j *job) editPauses(edit func([]Pause) ([]Pause, error)) (serial int, err error) {
	if serial, err = j.state.EditPauses(time.Now(), edit); err != nil {
		return 0, err
	}
	if err := j.writeMetrics(nil); err != nil {
		j.notice(err.Error())
	}
	return serial, nil
}

// stepsToHold finds addresses among the host's steps: a hold that is
// mistyped would let the next run undo a hot-fix. The whole host is "".
func (j *job) stepsToHold(addresses []string) ([]string, error) {
	if len(addresses) == 0 {
		return []string{""}, nil
	}
	if slices.Contains(addresses, "") {
		return nil, errors.New("an address is empty; to pause the whole host, give none")
	}
	if known, _ := j.state.Addresses(); len(known) > 0 {
		return matchAddresses(addresses, known)
	}
	if slices.ContainsFunc(addresses, func(address string) bool { return strings.Contains(address, "*") }) {
		return nil, errors.New("no run has listed this host's steps yet, so * matches none; name them in full")
	}
	j.notice("No run has listed this host's steps yet, so the addresses are held as typed, unchecked.")
	return slices.Compact(slices.Sorted(slices.Values(addresses))), nil
}

// matchAddresses returns those of known that patterns name, as --only reads them.
func matchAddresses(patterns, known []string) (matched []string, err error) {
	var all desired.State
	for _, address := range known {
		all.Steps = append(all.Steps, &desired.Step{Address: desired.Address(address)})
	}
	selected, err := all.Select(patterns)
	for _, s := range all.Steps {
		if selected[s] {
			matched = append(matched, string(s.Address))
		}
	}
	return matched, err
}
