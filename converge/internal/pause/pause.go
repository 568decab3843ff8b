// Package pause holds the pause and resume commands. A run obeys them through
// runenv.Interrupts.
package pause

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
)

const maxPauses = 1000

// Pause stops the runs of this host or, given addresses, holds those steps. A
// length of 0 lasts until Resume. It returns the pauses that it made, once any
// step that was in progress has ended, unless that step is the caller.
func Pause(ctx context.Context, options runenv.Options, length time.Duration, reason string, addresses []string) ([]state.Pause, error) {
	if length < 0 {
		return nil, errors.New("cannot pause for a negative time")
	}
	if err := runenv.CheckReason(reason); err != nil {
		return nil, err
	}
	env, err := runenv.OpenHostState(options)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	if addresses, err = stepsToPause(env, addresses); err != nil {
		return nil, err
	}
	// Or the first run on a clone would take this pause for the image's.
	if err := env.CheckMachine(); err != nil {
		return nil, err
	}
	since, until := runenv.Span(length)
	by := runenv.Operator()
	made := make([]state.Pause, len(addresses))
	for i, address := range addresses {
		made[i] = state.Pause{Address: address, Since: since, Until: until, Reason: reason, By: by}
	}
	serial, err := editPauses(env, func(pauses []state.Pause) ([]state.Pause, error) {
		pauses = slices.DeleteFunc(pauses, func(p state.Pause) bool { return slices.Contains(addresses, p.Address) })
		if pauses = append(pauses, made...); len(pauses) > maxPauses {
			return nil, fmt.Errorf("cannot hold more than %d steps; pause the whole host instead", maxPauses)
		}
		return pauses, nil
	})
	if err != nil {
		return nil, err
	}
	if env.State.InsideRun() {
		return made, nil
	}
	if !env.State.Exists() {
		options.Notify(fmt.Sprintf("No run has used %s yet.", env.State))
	}
	if err := env.State.AwaitPause(ctx, serial, func() { options.Notify("Waiting for the current step to end.") }); err != nil {
		return nil, fmt.Errorf("the pause is in force, but a step may still be running: %w", err)
	}
	return made, nil
}

// Resume ends every pause or, given addresses, the holds on those steps. It
// returns the pauses that it ended.
func Resume(options runenv.Options, addresses []string) ([]state.Pause, error) {
	env, err := runenv.OpenHostState(options)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	ended := []state.Pause{}
	pauses, err := env.State.Pauses(time.Now())
	if isDamage(err) && len(addresses) == 0 {
		options.Notify("The record of the pauses was damaged. Any pause that it held has ended.")
		return []state.Pause{{}}, dropPauses(env)
	}
	if err != nil || len(pauses)+len(addresses) == 0 {
		return ended, err
	}
	_, err = editPauses(env, func(pauses []state.Pause) (left []state.Pause, err error) {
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
	if state.IsFull(err) && len(ended) == len(pauses) {
		err = dropPauses(env)
	}
	return ended, err
}

// isDamage tells pauses that make no sense from ones that may not be read.
func isDamage(err error) bool { return err != nil && !errors.Is(err, fs.ErrPermission) }

func dropPauses(env *runenv.Env) error {
	err := env.State.DropPauses()
	if err == nil {
		report.UpdateMetrics(env)
	}
	return err
}

func editPauses(env *runenv.Env, edit func([]state.Pause) ([]state.Pause, error)) (serial int, err error) {
	if serial, err = env.State.EditPauses(time.Now(), edit); err != nil {
		return 0, err
	}
	report.UpdateMetrics(env)
	return serial, nil
}

// stepsToPause finds addresses among the host's steps: a pause that is
// mistyped would let the next run undo a hot-fix. The whole host is "".
func stepsToPause(env *runenv.Env, addresses []string) ([]string, error) {
	if len(addresses) == 0 {
		return []string{""}, nil
	}
	if slices.Contains(addresses, "") {
		return nil, errors.New("an address is empty; to pause the whole host, give none")
	}
	if known, _ := env.State.Addresses(); len(known) > 0 {
		return matchAddresses(addresses, known)
	}
	if slices.ContainsFunc(addresses, func(address string) bool { return strings.Contains(address, "*") }) {
		return nil, errors.New("no run has listed this host's steps yet, so * matches none; name them in full")
	}
	env.Options.Notify("No run has listed this host's steps yet, so the addresses are held as typed, unchecked.")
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
