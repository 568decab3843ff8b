package service

import (
	"context"
	"encoding/hex"
	"fmt"
	"os"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// runOrDefer performs the plan's job, unless that must wait for the end of the run.
func runOrDefer(ctx context.Context, host *step.Host, todo plan) error {
	if !mustDefer(host, todo) {
		return runAndVerify(ctx, host, todo.job, todo.unit)
	}
	host.Defer(func(ctx context.Context, succeeded bool) error {
		if todo.job == stop && !succeeded {
			return nil // no push could fix the host, and the next run finds the unit running
		}
		defer host.InvalidateCache()
		if err := queueOwn(ctx, host, todo); err != nil {
			return fmt.Errorf("cannot %s %s: %w", todo.job, todo.unit.name, err)
		}
		return nil
	})
	return nil
}

// queueOwn does not wait for the job, which may wait for the agent to end.
func queueOwn(ctx context.Context, host *step.Host, todo plan) error {
	m, err := connectToChange(ctx, host)
	if err != nil {
		return err
	}
	// A restart would call off the stop that someone has asked for meanwhile.
	now, err := m.read(ctx, todo.unit.name)
	if err != nil || now.activeState == "deactivating" && todo.job != stop {
		return err
	}
	_, err = m.queue(ctx, todo.job, todo.unit.name, nil)
	return err
}

// mustDefer reports whether the plan's job would signal the agent itself.
func mustDefer(host *step.Host, todo plan) bool {
	return isOwn(todo.unit) && host.Defer != nil && todo.job != start && !todo.unit.down()
}

// isOwn goes by which start the agent belongs to, since its unit may have any name.
func isOwn(u *unit) bool {
	return u.invocation != "" && hex.EncodeToString([]byte(u.invocation)) == os.Getenv("INVOCATION_ID")
}
