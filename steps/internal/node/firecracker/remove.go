package firecracker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/retention"
)

// Destroy implements driver.Driver.
func (d *Driver) Destroy(ctx context.Context, node *driver.Node) error {
	m, err := d.load(machinesDir, node.Name)
	if err != nil {
		return err
	}
	if m == nil || m.ID != node.ID {
		return d.clearRemoved()
	}
	if err := d.stop(ctx, m); err != nil {
		return err
	}
	return d.remove(m)
}

// remove takes a stopped machine away, and keeps its disk if it has one.
func (d *Driver) remove(m *machine) error {
	if err := d.clearRemoved(); err != nil {
		return err
	}
	if err := d.move(m, removedDir); err != nil {
		return err
	}
	return d.clearRemoved()
}

// Sweep implements driver.Sweeper.
func (d *Driver) Sweep(context.Context) error {
	_, err := d.Retention().Sweep()
	staged, listErr := d.list(stagedDir)
	for _, name := range staged {
		err = errors.Join(err, os.RemoveAll(filepath.Join(d.Dir, stagedDir, name)))
	}
	return errors.Join(err, listErr, d.clearRemoved())
}

// Retention returns the disks of replaced and removed nodes.
func (d *Driver) Retention() retention.Store {
	return retention.Store{Dir: filepath.Join(d.Dir, "kept")}
}

// clearRemoved keeps the disks of removed machines, and deletes the rest.
func (d *Driver) clearRemoved() error {
	names, err := d.list(removedDir)
	for _, name := range names {
		dir := filepath.Join(d.Dir, removedDir, name)
		if _, err := d.Retention().Add(filepath.Join(dir, diskFile), name+".ext4"); err != nil {
			return err
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	return err
}

// MoveToStandby implements driver.Driver.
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

// RestoreStandby implements driver.Driver. The move refuses to replace another machine.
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

// RetireStandby implements driver.Driver.
func (d *Driver) RetireStandby(_ context.Context, address string) error {
	m, err := d.load(standbyDir, driver.Name(d.Owner, address))
	if m == nil {
		return err
	}
	return d.remove(m)
}

// Discard implements driver.Driver.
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
