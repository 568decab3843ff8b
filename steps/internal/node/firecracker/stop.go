package firecracker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

const (
	shutdownTime = time.Minute
	// pressDelay is how often the keys are pressed: a guest that is booting misses them.
	pressDelay = 5 * time.Second
	// stopArgument makes the agent the stop command of a unit.
	stopArgument = "--stop-firecracker-guest"
)

// ServeStop returns at once unless systemd started this process to stop a
// machine's unit, as it does when the host shuts down. Then it gives the guest
// time to shut down too, and exits.
func ServeStop(args []string) {
	if len(args) != 3 || args[1] != stopArgument {
		return
	}
	if err := shutDown(context.Background(), api{args[2]}, shutdownTime); err != nil {
		fmt.Fprintln(os.Stderr, "cannot shut the guest down:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Stop is only used for restarts, so it refuses on a host that could not start the machine again.
func (d *Driver) Stop(ctx context.Context, node *driver.Node) error {
	m, err := d.machineOf(node)
	if err != nil {
		return err
	}
	if _, err := d.launchOf(ctx, m); err != nil {
		return err
	}
	return d.stop(ctx, m)
}

func (d *Driver) stop(ctx context.Context, m *machine) error {
	if m.Boot != nil {
		if err := shutDown(ctx, m.api(), d.grace); ctx.Err() != nil {
			return fmt.Errorf("cannot stop the machine: %w", context.Cause(ctx))
		} else if err != nil {
			d.Host.Warn("the guest's power was cut: " + err.Error())
		}
	}
	return d.units.kill(ctx, m.unit())
}

// shutDown returns nil once no guest runs. Firecracker ends when its guest reboots.
func shutDown(ctx context.Context, a api, grace time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	var pressed time.Time
	for {
		state, err := a.state(ctx)
		switch {
		case ctx.Err() != nil:
		case errors.Is(err, errNotListening), state == stateStopped:
			return nil
		case state == statePaused:
			if err := a.resume(ctx); err != nil {
				return err
			}
		case state == stateRunning && time.Since(pressed) > pressDelay:
			// A later press may fail because the machine is ending.
			if err := a.pressCtrlAltDel(ctx); err != nil && pressed.IsZero() {
				return err
			}
			pressed = time.Now()
		}
		if driver.Pause(ctx, pollDelay) != nil {
			return fmt.Errorf("it did not shut down within %v of Ctrl-Alt-Del", grace)
		}
	}
}
