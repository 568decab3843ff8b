package firecracker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/guestnet"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/sshguest"
)

// Compare logs in only if the guest has links or routes beyond those on its command line.
func (d *Driver) Compare(ctx context.Context, node *driver.Node, spec driver.Spec) ([]step.Diff, error) {
	m, err := d.machineOf(node)
	if err != nil || m.Boot == nil {
		return nil, err
	}
	if diffs, err := d.needsRestart(m, spec); err != nil || len(diffs) > 0 {
		return diffs, err
	}
	if want, err := d.compareCredentials(m, spec); err != nil || want != nil {
		return []step.Diff{{Field: "credentials", From: "other or unrecorded", To: "as declared"}}, err
	}
	network := guestnet.Settings{Node: spec.Wiring, Former: m.Routes}
	if diffs := m.pendingDiffs(network); len(diffs) > 0 || !network.Needed() {
		return diffs, nil
	}
	guest, err := d.connect(ctx, m, spec)
	if errors.Is(err, driver.ErrNotReady) {
		d.Host.Warn("the guest's links and routes were not checked: " + err.Error())
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer guest.Close()
	return network.Compare(ctx, guest)
}

// pendingDiffs returns the routes and links that the record shows were never applied.
func (m *machine) pendingDiffs(network guestnet.Settings) (diffs []step.Diff) {
	want := network.Routes()
	for _, route := range m.Routes {
		if !slices.ContainsFunc(want, route.Same) {
			diffs = append(diffs, step.Diff{Field: "route " + route.Dst.String(), From: "via " + route.Via.String(), To: "absent"})
		}
	}
	for _, route := range want {
		if !slices.ContainsFunc(m.Routes, route.Same) {
			diffs = append(diffs, step.Diff{Field: "route " + route.Dst.String(), From: "absent", To: "via " + route.Via.String()})
		}
	}
	if len(diffs) == 0 && network.Needed() && !m.Boot.Wired {
		diffs = append(diffs, step.Diff{Field: "links", From: "not set in the guest", To: "set"})
	}
	return diffs
}

// Update implements driver.Driver.
func (d *Driver) Update(ctx context.Context, node *driver.Node, spec driver.Spec) error {
	m, err := d.machineOf(node)
	if err != nil {
		return err
	}
	if err := d.requireRunning(ctx, m); err != nil { // else its released taps would trigger a restart
		return err
	}
	diffs, err := d.needsRestart(m, spec)
	if err == nil && len(diffs) > 0 && d.noKeyboard {
		return fmt.Errorf("a change of %s needs a restart, which on this processor would cut the guest's power; "+
			"shut it down from inside, and the next run starts it as declared", diffs[0].Field)
	}
	if err == nil && len(diffs) > 0 {
		err = d.start(ctx, m, spec)
	}
	if err == nil {
		err = d.updateCredentials(ctx, m, spec)
	}
	if err != nil {
		return err
	}
	network := guestnet.Settings{Node: spec.Wiring, Former: m.Routes}
	if !network.Needed() && len(m.pendingDiffs(network)) == 0 {
		if err := driver.Pause(ctx, min(d.minUptime, d.minUptime-time.Since(m.Boot.At))); err != nil {
			return err
		}
		return d.requireRunning(ctx, m)
	}
	guest, err := driver.Await(ctx, func() (driver.Guest, error) { return d.connect(ctx, m, spec) })
	if err != nil {
		return fmt.Errorf("cannot set the guest's links and routes: %w", err)
	}
	defer guest.Close()
	if err := network.Apply(ctx, guest); err != nil {
		return err
	}
	m.Routes, m.Boot.Wired = network.Routes(), true
	return d.save(m)
}

// Connect implements driver.Driver.
func (d *Driver) Connect(ctx context.Context, node *driver.Node, spec driver.Spec) (driver.Guest, error) {
	m, err := d.machineOf(node)
	if err != nil {
		return nil, err
	}
	return d.connect(ctx, m, spec)
}

func (d *Driver) connect(ctx context.Context, m *machine, spec driver.Spec) (driver.Guest, error) {
	keys, err := sshguest.LoadKeys(m.dir)
	if err != nil {
		return nil, err
	}
	if err := d.requireRunning(ctx, m); err != nil { // waiting would not help
		return nil, err
	}
	return sshguest.Connect(ctx, d.Host, sshguest.For(spec, keys))
}
