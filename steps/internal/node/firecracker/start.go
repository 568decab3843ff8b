package firecracker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

const (
	pollDelay   = 50 * time.Millisecond
	cleanUpTime = time.Minute
)

// Start implements driver.Driver.
func (d *Driver) Start(ctx context.Context, node *driver.Node, spec driver.Spec) (*driver.Node, error) {
	m, err := d.machineOf(node)
	if err != nil {
		return nil, err
	}
	state, err := d.state(ctx, m)
	switch {
	case err != nil:
	case state == statePaused:
		err = m.api().resume(ctx)
	case state == stateStopped:
		err = d.start(ctx, m, spec)
	}
	if err != nil {
		return nil, err
	}
	return m.node(stateRunning), nil
}

// start boots the machine, after stopping whatever of it runs.
func (d *Driver) start(ctx context.Context, m *machine, spec driver.Spec) error {
	p, err := d.plan(ctx, m, spec)
	if err != nil {
		return err
	}
	if err := d.stop(ctx, m); err != nil {
		return err
	}
	if err := d.growDisk(ctx, m, spec.MinDisk); err != nil {
		return fmt.Errorf("cannot grow the disk: %w", err)
	}
	if err := p.prepareRunDir(m); err != nil {
		return fmt.Errorf("cannot start the machine: %w", err)
	}
	// Save the record first, so that it describes whichever guest is running after a kill.
	p.boot.Folder, p.boot.At = p.folder, time.Now()
	m.Boot, m.Routes = &p.boot, p.routes
	if err := d.save(m); err != nil {
		return err
	}
	if err = d.powerOn(ctx, m, p); err == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer cancel()
	if left := d.units.kill(ctx, m.unit()); left != nil {
		err = errors.Join(err, left)
	}
	return d.withConsole(ctx, m, fmt.Errorf("cannot start the machine: %w", err))
}

func (d *Driver) powerOn(ctx context.Context, m *machine, p plan) error {
	err := d.units.start(ctx, unit{
		name: m.unit(), description: "Firecracker node " + m.Address, argv: p.argv, dir: m.path(p.folder), socket: m.api().socket,
	})
	if err != nil {
		return err
	}
	for {
		if _, err := m.api().state(ctx); !errors.Is(err, errNotListening) {
			break
		}
		if active, err := d.units.active(ctx, m.unit()); err != nil {
			return err
		} else if !active {
			return fmt.Errorf("%s ended before its API answered", p.argv[0])
		}
		if err := driver.Pause(ctx, 2*pollDelay); err != nil {
			return fmt.Errorf("%s never opened its API socket: %w", p.argv[0], err)
		}
	}
	return m.api().boot(ctx, p.boot, p.cmdline)
}

// requireRunning fails, with the end of its console, if the machine has ended.
func (d *Driver) requireRunning(ctx context.Context, m *machine) error {
	if state, err := d.state(ctx, m); err != nil || state != stateStopped {
		return err
	}
	return d.withConsole(ctx, m, errors.New("the guest did not stay up; check that its kernel has virtio and ext4 built in, and that its init keeps running"))
}

func (d *Driver) withConsole(ctx context.Context, m *machine, err error) error {
	return driver.WithConsole(err, d.console(ctx, m))
}

// console returns what Firecracker and the guest last printed.
func (d *Driver) console(ctx context.Context, m *machine) string {
	if m.Boot == nil {
		return ""
	}
	return d.units.log(ctx, d.Host, m.unit(), m.Boot.At)
}

// Log implements driver.Driver.
func (d *Driver) Log(ctx context.Context, node *driver.Node, to io.Writer) error {
	m, err := d.machineOf(node)
	if err == nil {
		_, err = io.WriteString(to, d.console(ctx, m))
	}
	return err
}
