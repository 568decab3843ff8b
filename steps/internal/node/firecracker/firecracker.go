// Package firecracker runs nodes as Firecracker microVMs, each in a transient
// systemd unit. Firecracker keeps no list of machines, so a node is a folder here,
// and whether it runs is asked of its API socket. It knows nothing of configs.
package firecracker

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// A node's folder moves through these, so that it appears and goes in one step.
const (
	stagedDir   = "staged"
	machinesDir = "machines"
	standbyDir  = "aside"
	removedDir  = "removed"
)

const (
	stateRunning = "running"
	statePaused  = "paused"
	stateStopped = "stopped"
)

// A Driver holds no connection between calls.
type Driver struct {
	driver.Options
	units supervisor
	// kvm is the device's path. The driver only stats it; Firecracker opens it.
	kvm string
	// minUptime is how long a guest must last to count as started. A kernel that
	// panics ends the machine after a second.
	minUptime time.Duration
	// grace is how long a guest has to shut down.
	grace time.Duration
	// noKeyboard says that a guest cannot be asked to shut down, as on arm64.
	noKeyboard bool
}

// Open touches nothing.
func Open(options driver.Options) (*Driver, error) {
	return &Driver{
		Options: options, units: systemdUnits{}, kvm: "/dev/kvm",
		minUptime: 3 * time.Second, grace: shutdownTime, noKeyboard: runtime.GOARCH != "amd64",
	}, nil
}

// Close implements driver.Driver.
func (d *Driver) Close() error { return nil }

// Inspect implements driver.Driver.
func (d *Driver) Inspect(ctx context.Context, address string) (*driver.Node, error) {
	m, err := d.load(machinesDir, driver.Name(d.Owner, address))
	if err != nil || m == nil || m.Owner != d.Owner || m.Address != address {
		return nil, err
	}
	return d.describe(ctx, m)
}

// Find knows only the machines in the driver's own folder.
func (d *Driver) Find(ctx context.Context, externalID string) (*driver.Node, error) {
	if d.Dir == "" {
		return nil, errors.New("cannot look up a Firecracker machine: Firecracker keeps no list of them; refer to its sysbox_node resource instead")
	}
	names, err := d.list(machinesDir)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		m, err := d.load(machinesDir, name)
		if err != nil {
			return nil, err
		}
		if m != nil && (name == externalID || m.ID == externalID) {
			return d.describe(ctx, m)
		}
	}
	return nil, nil
}

func (d *Driver) describe(ctx context.Context, m *machine) (*driver.Node, error) {
	state, err := d.state(ctx, m)
	if err != nil {
		return nil, err
	}
	return m.node(state), nil
}

// state asks systemd only if Firecracker does not answer. An unresponsive machine whose unit is
// active counts as running, because starting it again would cut its power.
func (d *Driver) state(ctx context.Context, m *machine) (string, error) {
	if m.Boot == nil {
		return stateStopped, nil
	}
	state, apiErr := m.api().state(ctx)
	if apiErr == nil {
		return state, nil
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	active, err := d.units.active(ctx, m.unit())
	if err != nil || !active {
		return stateStopped, err
	}
	d.Host.Warn(m.unit() + " is active, so the node is taken to be running, but " + apiErr.Error())
	return stateRunning, nil
}

func (d *Driver) list(folder string) (names []string, err error) {
	entries, err := os.ReadDir(filepath.Join(d.Dir, folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}
