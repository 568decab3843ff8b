package libvirt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/guestnet"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/sshguest"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// probeTimeout limits a login that only checks for drift.
const probeTimeout = 30 * time.Second

// cloudInitDone fails from cloud-init's first stage until its last has ended.
const cloudInitDone = "[ ! -e /run/cloud-init/status.json ] || [ -e /run/cloud-init/result.json ]"

// Connect reports driver.ErrNotReady until cloud-init has finished in the guest.
func (d *Driver) Connect(ctx context.Context, node *driver.Node, spec driver.Spec) (driver.Guest, error) {
	m, err := d.running(ctx, node.ID)
	if err != nil {
		return nil, err
	}
	var keys *sshguest.Keys
	if m.labels.Owner == d.Owner {
		if keys, err = sshguest.LoadKeys(d.folderOf(m.labels.Address).private()); err != nil {
			return nil, err
		}
	} else {
		spec.Imported = true
	}
	guest, err := sshguest.Connect(ctx, d.Host, sshguest.For(spec, keys))
	if err == nil && keys != nil {
		if err = guest.Run(ctx, driver.Command{Argv: []string{"/bin/sh", "-c", cloudInitDone}}); err != nil {
			_ = guest.Close()
			err = fmt.Errorf("%w (waiting for cloud-init to finish: %s)", driver.ErrNotReady, err.Error())
		}
	}
	if errors.Is(err, driver.ErrNotReady) && !spec.Imported {
		return nil, driver.WithConsole(err, consoleTail(driver.Name(d.Owner, m.labels.Address)))
	} else if err != nil {
		return nil, err
	}
	return guest, nil
}

func (r record) settings(spec driver.Spec) guestnet.Settings {
	return guestnet.Settings{Node: spec.Wiring, Former: r.Routes, Preconfigured: !r.Seeded}
}

func describe(routes []wire.Route) string {
	if len(routes) == 0 {
		return "none"
	}
	words := make([]string, len(routes))
	for i, route := range routes {
		words[i] = route.Dst.String() + " via " + route.Via.String()
	}
	return strings.Join(words, ", ")
}

// compareGuest only warns if the guest is unreachable, since it may be rebooting.
func (d *Driver) compareGuest(ctx context.Context, node *driver.Node, spec driver.Spec) ([]step.Diff, error) {
	saved, err := d.folderOf(spec.Address).record()
	if err != nil {
		return nil, err
	}
	rotation, err := d.planRotation(spec, saved)
	if diffs := rotation.diffs(); err != nil || len(diffs) > 0 {
		return diffs, err
	}
	settings := saved.settings(spec)
	switch {
	case saved.Seeded && saved.Instance == "":
		return []step.Diff{{Field: "seed", From: "outdated", To: "current"}}, nil
	case !slices.Equal(saved.Routes, settings.Routes()):
		return []step.Diff{{Field: "routes", From: describe(saved.Routes), To: describe(settings.Routes())}}, nil
	case !settings.Needed():
		return nil, nil
	case !saved.Reached:
		return []step.Diff{{Field: "guest", From: "not reached since it started", To: "linked and routed"}}, nil
	}
	look, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	guest, err := d.Connect(look, node, spec)
	var diffs []step.Diff
	if err == nil {
		defer guest.Close()
		diffs, err = settings.Compare(look, guest)
	}
	if err != nil && ctx.Err() == nil && (errors.Is(err, driver.ErrNotReady) || look.Err() != nil) {
		d.Host.Warn("the links and routes inside the guest were not checked: " + err.Error())
		return nil, nil
	}
	return diffs, err
}

func (d *Driver) updateGuest(ctx context.Context, node *driver.Node, spec driver.Spec) error {
	f := d.folderOf(spec.Address)
	saved, err := f.record()
	if err != nil {
		return err
	}
	rotation, err := d.planRotation(spec, saved)
	if err == nil {
		err = d.reseed(f, &saved, spec)
	}
	settings, rotates := saved.settings(spec), len(rotation.diffs()) > 0
	if err != nil || !rotates && !settings.Needed() && slices.Equal(saved.Routes, settings.Routes()) {
		return err
	}
	guest, err := driver.Await(ctx, func() (driver.Guest, error) { return d.Connect(ctx, node, spec) })
	if err != nil {
		return err
	}
	defer guest.Close()
	if rotates {
		if err := d.rotate(ctx, guest, rotation, spec, &saved); err != nil {
			return err
		}
	}
	if err := settings.Apply(ctx, guest); err != nil {
		return err
	}
	saved.Routes, saved.Reached = settings.Routes(), true
	return d.save(f, saved)
}
