package firecracker

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

// MoveToStandby implements driver.Replacer.
func (d *Driver) MoveToStandby(ctx context.Context, node *driver.Node, _ string) error {
	m, err := d.machineOf(node)
	if err == nil {
		err = d.stop(ctx, m)
	}
	if err != nil {
		return err
	}
	return d.move(m, standbyDir)
}

// RestoreStandby implements driver.Replacer. The move refuses to replace another machine.
func (d *Driver) RestoreStandby(_ context.Context, address string) error {
	m, err := d.load(standbyDir, driver.Name(d.Owner, address))
	if m == nil {
		return err
	}
	if err := d.move(m, machinesDir); err != nil {
		return fmt.Errorf("cannot put the old machine back: %w", err)
	}
	return nil
}

// RetireStandby implements driver.Replacer.
func (d *Driver) RetireStandby(_ context.Context, address string) error {
	m, err := d.load(standbyDir, driver.Name(d.Owner, address))
	if m == nil {
		return err
	}
	return d.remove(m)
}

// Discard implements driver.Replacer.
func (d *Driver) Discard(ctx context.Context, node *driver.Node) (console string, err error) {
	m, err := d.machineOf(node)
	if err != nil {
		return "", err
	}
	if err := d.units.kill(ctx, m.unit()); err != nil {
		return "", err
	}
	console = d.console(ctx, m)
	return console, errors.Join(os.RemoveAll(m.path(diskFile)), d.remove(m))
}
