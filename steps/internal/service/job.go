package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A job is something that systemd is asked to do to a unit.
type job string

const (
	none    job = ""
	start   job = "start"
	stop    job = "stop"
	restart job = "restart"
	reload  job = "reload"
)

// A service must stay up for this many polls to count as having come up.
const (
	stablePolls     = 10
	stablePollDelay = 100 * time.Millisecond
)

// refreshes says that the unit reads its configuration during the job.
func (j job) refreshes() bool { return j != none && j != stop }

func (j job) outcome() string {
	switch j {
	case start:
		return "running"
	case stop:
		return "stopped"
	}
	return string(j) + "ed"
}

// runAndVerify does a job, and makes sure of its effect.
func runAndVerify(ctx context.Context, host *step.Host, j job, u *unit) error {
	began := time.Now()
	var err error
	if j == restart && u.isSocket() {
		err = restartSocket(ctx, host, u)
	} else {
		err = runJob(ctx, host, j, u.name)
	}
	if err == nil && j != stop {
		var invocation string
		if j == reload {
			invocation = u.invocation
		}
		err = awaitStable(ctx, host, u.name, invocation)
	}
	if err != nil {
		return withJournal(ctx, host, u.name, began, fmt.Errorf("cannot %s %s: %w", j, u.name, err))
	}
	return nil
}

// runJob queues a job and waits for its end.
func runJob(ctx context.Context, host *step.Host, j job, name string) error {
	m, err := connectToChange(ctx, host)
	if err != nil {
		return err
	}
	// Both are only aids: the first keeps systemd from forgetting why a unit
	// ended, until we hang up, and the second lifts a start limit that was hit.
	m.call(ctx, "RefUnit", name)
	if j == start || j == restart {
		_ = m.ResetFailedUnitContext(ctx, name)
	}

	ended := make(chan string, 1) // an unread result would block all others
	id, err := m.queue(ctx, j, name, ended)
	if err != nil {
		return err
	}
	for gone := false; ; {
		select {
		case result := <-ended:
			return jobError(result)
		case <-ctx.Done():
			return fmt.Errorf("systemd is still at it: %w", context.Cause(ctx))
		case <-time.After(time.Second):
		}
		// No result comes if the bus restarts. Then the unit's state must tell.
		if gone {
			return nil
		}
		if u, err := readUncached(ctx, host, name); err == nil {
			gone = int(u.jobID) != id
		}
	}
}

// queue returns the number of the job. Its result is sent to ended, which may be nil.
func (m *manager) queue(ctx context.Context, j job, name string, ended chan<- string) (int, error) {
	call := m.StartUnitContext
	switch j {
	case stop:
		call = m.StopUnitContext
	case restart:
		call = m.RestartUnitContext
	case reload:
		call = m.ReloadUnitContext
	}
	return call(ctx, name, "replace", ended)
}

func jobError(result string) error {
	switch result {
	case "done", "skipped":
		return nil
	case "failed":
		return errors.New("it failed")
	case "dependency":
		return errors.New("a unit that it requires failed")
	case "assert":
		return errors.New("an Assert line in its unit file is not met")
	case "timeout":
		return errors.New("systemd gave up waiting for it, or for its device")
	case "canceled":
		return errors.New("another request to systemd called it off")
	}
	return fmt.Errorf("systemd ended the job with the result %q", result)
}

// awaitStable watches a unit that systemd calls started, which for most services
// means only that it forked. With Restart= one that died may be up again by the
// next poll, but as another invocation.
func awaitStable(ctx context.Context, host *step.Host, name, invocation string) error {
	for poll := 0; ; poll++ {
		u, err := readUncached(ctx, host, name)
		switch {
		case err != nil:
			return err
		case u.oneshot && u.activeState != "failed" && !u.crashed():
			return nil
		case !u.up() && u.conditionUnmet:
			return errors.New("a condition in its unit file is not met")
		case !u.up() && u.result != "":
			return fmt.Errorf("it did not stay up (%s, with the result %s)", u.state(), u.result)
		case !u.up():
			return fmt.Errorf("it did not stay up (%s)", u.state())
		case invocation != "" && u.invocation != invocation:
			return errors.New("it did not stay up (it ended, and systemd started it again)")
		case poll == stablePolls || !u.isService():
			return nil
		}
		invocation = u.invocation
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(stablePollDelay):
		}
	}
}

func readUncached(ctx context.Context, host *step.Host, name string) (*unit, error) {
	m, err := connect(ctx, host)
	if err != nil {
		return nil, err
	}
	return m.read(ctx, name)
}
