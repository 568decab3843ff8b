// Package pin holds the pin and unpin commands. They wait for no run, and change nothing
// on the host: the next run obeys them, in deploy/pinned.go.
package pin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
)

// Options say which revision to pin, and why.
type Options struct {
	// Revision is an ID, at least its first 7 digits, or a branch or tag of a git source.
	Revision string
	// Previous stands for the revision that was good before the host's own, whatever is pinned now.
	Previous bool
	Reason   string
	// For is how long the pin lasts. With 0, that is until Unpin.
	For time.Duration
}

func (o Options) check() error {
	switch {
	case o.For < 0:
		return errors.New("the time is negative")
	case o.Previous == (o.Revision != ""):
		return errors.New("give either a revision or --previous")
	}
	return runenv.CheckReason(o.Reason)
}

// Pin keeps the host on a revision, from its next run on. Nothing changes unless that
// revision can be had, passes [verify], and compiles for this host.
func Pin(ctx context.Context, agent runenv.Options, options Options) (*rollout.Pin, error) {
	if err := options.check(); err != nil {
		return nil, fmt.Errorf("cannot pin: %w", err)
	}
	if _, err := agent.HostState(); err != nil {
		return nil, err
	}
	env, err := runenv.Open(agent)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	tree, err := choose(ctx, env, options)
	if err != nil {
		return nil, fmt.Errorf("cannot pin, and nothing has changed: %s", env.Secrets.Redact(err.Error()))
	}
	// Or the first run on a clone would take this pin for the image's.
	if err := env.CheckMachine(); err != nil {
		return nil, err
	}
	pin := state.OperatorPin{Pin: rollout.Pin{Revision: tree.Revision, Reason: options.Reason, By: runenv.Operator()}}
	pin.Since, pin.Until = runenv.Span(options.For)
	if !strings.HasPrefix(tree.Revision, strings.ToLower(options.Revision)) {
		pin.Ref = options.Revision
	}
	if err := env.State.SavePin(pin); err != nil {
		return nil, fmt.Errorf("cannot pin: %w", err)
	}
	report.UpdateMetrics(env)
	if pauses := env.WatchInterrupts(nil); pauses.ReadPauses() == nil && pauses.Paused("") != "" {
		agent.Notify(`The host is paused, so nothing changes before "hpt-agent resume".`)
	}
	return &pin.Pin, nil
}

// Unpin returns the pin that it has ended, or nil if there was none.
func Unpin(agent runenv.Options) (*rollout.Pin, error) {
	env, err := runenv.OpenHostState(agent)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	pin, err := env.State.ReadPin(time.Now())
	if errors.Is(err, fs.ErrPermission) {
		return nil, err
	} else if err != nil {
		agent.Notify("The record of the pin was damaged.")
		pin = &state.OperatorPin{}
	}
	if err := env.State.DropPin(); err != nil || pin == nil {
		return nil, err
	}
	report.UpdateMetrics(env)
	return &pin.Pin, nil
}
