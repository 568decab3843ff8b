package libvirt

import (
	"context"
	"errors"
	"fmt"
	"time"

	rpc "github.com/digitalocean/go-libvirt"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

const (
	// shutdownTime is how long a guest has to shut down after the power button is pressed.
	shutdownTime = 90 * time.Second
	shutdownPoll = 250 * time.Millisecond
	// A guest that is still booting misses the button, so it is pressed again.
	pollsPerPress = 12
)

// existing is byID for a domain that must be there.
func (d *Driver) existing(ctx context.Context, id string) (*domain, error) {
	m, err := d.byID(ctx, id)
	if m == nil && err == nil {
		err = fmt.Errorf("the domain %s has disappeared; the next run rebuilds it", id)
	}
	return m, err
}

// Start boots a domain as the spec has it now, or wakes one that is paused.
func (d *Driver) Start(ctx context.Context, node *driver.Node, spec driver.Spec) (*driver.Node, error) {
	m, err := d.existing(ctx, node.ID)
	if err != nil {
		return nil, err
	}
	switch m.state {
	case rpc.DomainPaused:
		err = d.call(ctx, "resume the domain", func(api *rpc.Libvirt) error { return api.DomainResume(m.ref) })
	case rpc.DomainPmsuspended:
		err = d.call(ctx, "wake the domain", func(api *rpc.Libvirt) error { return api.DomainPmWakeup(m.ref, 0) })
	case rpc.DomainShutoff, rpc.DomainCrashed:
		err = d.restoreOrBoot(ctx, m, spec)
	}
	if err == nil {
		m, err = d.existing(ctx, node.ID)
	}
	if err != nil {
		return nil, err
	}
	return m.node(), nil
}

// restoreOrBoot starts a stopped domain. If it has a managed save, libvirt restores that rather
// than booting, and Update applies the spec afterwards.
func (d *Driver) restoreOrBoot(ctx context.Context, m *domain, spec driver.Spec) error {
	var saved int32
	err := d.call(ctx, "restore the domain from its managed save", func(api *rpc.Libvirt) (err error) {
		if saved, err = api.DomainHasManagedSaveImage(m.ref, 0); err != nil || saved == 0 {
			return err
		}
		return api.DomainCreate(m.ref)
	})
	if err != nil || saved != 0 {
		return err
	}
	return d.restart(ctx, m, spec)
}

// restart redefines the domain before it stops it, so that a refusal leaves it running.
func (d *Driver) restart(ctx context.Context, m *domain, spec driver.Spec) error {
	boot := func() error {
		if err := d.stop(ctx, m.UUID); err != nil {
			return err
		}
		return d.call(ctx, "start the domain", func(api *rpc.Libvirt) error { return api.DomainCreate(m.ref) })
	}
	if spec.Imported {
		if err := d.resize(ctx, m, spec); err != nil {
			return err
		}
		return boot()
	}
	f := d.folderOf(spec.Address)
	saved, err := f.record()
	if err == nil {
		err = d.redefine(ctx, m, spec)
	}
	if err == nil {
		err = d.reseed(f, &saved, spec)
	}
	if err == nil {
		err = boot()
	}
	if err != nil {
		return err
	}
	saved.Addresses, saved.Routes, saved.Reached = addresses(spec), saved.settings(spec).Routes(), false
	return d.save(f, saved)
}

// Stop refuses a transient domain, which libvirt would forget.
func (d *Driver) Stop(ctx context.Context, node *driver.Node) error {
	m, err := d.byID(ctx, node.ID)
	if m == nil {
		return err
	}
	if err := d.call(ctx, "stop the domain", func(api *rpc.Libvirt) error {
		persistent, err := api.DomainIsPersistent(m.ref)
		if err == nil && persistent == 0 {
			err = errors.New("it is transient, and could not be started again; give it a definition with virsh define")
		}
		return err
	}); err != nil {
		return err
	}
	return d.stop(ctx, node.ID)
}

func (d *Driver) stop(ctx context.Context, id string) error {
	timeout := shutdownTime
	if deadline, ok := ctx.Deadline(); ok {
		timeout = min(timeout, time.Until(deadline)/2)
	}
	for start, polls := time.Now(), 0; ; polls++ {
		m, err := d.byID(ctx, id)
		if m == nil || m.off() {
			return err
		}
		late := time.Since(start) > timeout
		if late {
			d.Host.Warn(fmt.Sprintf("the guest did not shut down within %s, so its power was cut", timeout.Round(time.Second)))
		}
		force := late || !m.node().Running
		err = d.call(ctx, "stop the domain", func(api *rpc.Libvirt) error {
			if force {
				return api.DomainDestroy(m.ref)
			} else if polls%pollsPerPress == 0 {
				_ = api.DomainShutdown(m.ref) // whatever goes wrong, force follows
			}
			return nil
		})
		if isOff(err) {
			return nil // it has just stopped by itself
		} else if err != nil || force {
			return err
		}
		if err := driver.Pause(ctx, shutdownPoll); err != nil {
			return fmt.Errorf("cannot stop the domain: %w", err)
		}
	}
}

// isOff reports whether a request to stop a domain failed because it does not run.
func isOff(err error) bool {
	refusal, ok := errors.AsType[rpc.Error](err)
	return ok && refusal.Code == uint32(rpc.ErrOperationInvalid)
}

// Destroy deletes no file of a domain that was imported.
func (d *Driver) Destroy(ctx context.Context, node *driver.Node) error {
	m, err := d.byID(ctx, node.ID)
	if m == nil {
		return err
	}
	if err := d.requireTPMKept(ctx, m); err != nil {
		return err
	}
	if err := d.stop(ctx, node.ID); err != nil {
		return err
	}
	if err := d.undefine(ctx, m); err != nil || m.labels.Owner != d.Owner {
		return err
	}
	return d.retire(d.folderOf(m.labels.Address))
}

func (d *Driver) undefine(ctx context.Context, m *domain) error {
	flags := rpc.DomainUndefineManagedSave | rpc.DomainUndefineSnapshotsMetadata | rpc.DomainUndefineCheckpointsMetadata
	if m.labels.Owner == d.Owner {
		flags |= rpc.DomainUndefineNvram
	} else {
		flags |= rpc.DomainUndefineKeepNvram
	}
	err := d.call(ctx, "remove the domain", func(api *rpc.Libvirt) error {
		version, err := api.ConnectGetLibVersion()
		if err != nil {
			return err
		}
		if version >= keepsTPM {
			flags |= rpc.DomainUndefineKeepTpm
		}
		return api.DomainUndefineFlags(m.ref, flags)
	})
	if rpc.IsNotFound(err) {
		return nil
	}
	return err
}
