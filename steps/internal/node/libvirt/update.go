package libvirt

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	rpc "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// Compare looks into the guest only if nothing calls for a restart.
func (d *Driver) Compare(ctx context.Context, node *driver.Node, spec driver.Spec) ([]step.Diff, error) {
	m, err := d.existing(ctx, node.ID)
	if err != nil {
		return nil, err
	}
	diffs, err := d.needsRestart(m, spec)
	if err != nil || len(diffs) > 0 || spec.Imported {
		return diffs, err
	}
	if diffs, err = d.compareDisk(ctx, m, spec); err != nil {
		return nil, err
	}
	inside, err := d.compareGuest(ctx, node, spec)
	return append(diffs, inside...), err
}

// Update restarts the domain for another size or other links, and sets routes as it runs.
func (d *Driver) Update(ctx context.Context, node *driver.Node, spec driver.Spec) error {
	m, err := d.running(ctx, node.ID)
	if err != nil {
		return err
	}
	diffs, err := d.needsRestart(m, spec)
	if err == nil && len(diffs) > 0 {
		err = d.restart(ctx, m, spec)
	}
	if err != nil || spec.Imported {
		return err
	}
	if err := d.growDisk(ctx, m, spec); err != nil {
		return err
	}
	return d.updateGuest(ctx, node, spec)
}

// compareDisk reports a disk that is too small. A larger one is never cut.
func (d *Driver) compareDisk(ctx context.Context, m *domain, spec driver.Spec) (diffs []step.Diff, err error) {
	if spec.MinDisk == 0 {
		return nil, nil
	}
	err = d.call(ctx, "read the size of the disk", func(api *rpc.Libvirt) error {
		_, capacity, _, err := api.DomainGetBlockInfo(m.ref, "vda", 0)
		if int64(capacity) < spec.MinDisk {
			diffs = []step.Diff{{Field: "disk_size", From: mib(int64(capacity)), To: mib(spec.MinDisk)}}
		}
		return err
	})
	return diffs, err
}

func (d *Driver) growDisk(ctx context.Context, m *domain, spec driver.Spec) error {
	if diffs, err := d.compareDisk(ctx, m, spec); err != nil || len(diffs) == 0 {
		return err
	}
	return d.call(ctx, "grow the disk", func(api *rpc.Libvirt) error {
		return api.DomainBlockResize(m.ref, "vda", uint64(spec.MinDisk), rpc.DomainBlockResizeBytes)
	})
}

func (d *Driver) running(ctx context.Context, id string) (*domain, error) {
	m, err := d.existing(ctx, id)
	if err == nil && !m.node().Running {
		err = fmt.Errorf("the domain did not stay up: it is %s; see /var/log/libvirt/qemu/%s*.log", m.node().State, m.Name)
	}
	return m, err
}

// sizeDiffs goes by the CPUs that are plugged in, and by the memory at boot.
func sizeDiffs(have *libvirtxml.Domain, spec driver.Spec) (diffs []step.Diff) {
	vcpus, memory := sizeOf(spec)
	if now := cmp.Or(have.VCPU.Current, have.VCPU.Value); vcpus != 0 && now != vcpus {
		diffs = append(diffs, step.Diff{Field: "vcpus", From: fmt.Sprint(now), To: fmt.Sprint(vcpus)})
	}
	if now := have.Memory.Value; memory != 0 && now != memory {
		diffs = append(diffs, step.Diff{Field: "memory", From: mib(int64(now) << 10), To: mib(int64(memory) << 10)})
	}
	return diffs
}

func addresses(spec driver.Spec) (all []string) {
	for _, link := range spec.Wiring.Links {
		all = append(all, link.IP.String())
	}
	return all
}

// needsRestart returns the differences that only a restart can fix.
func (d *Driver) needsRestart(m *domain, spec driver.Spec) ([]step.Diff, error) {
	diffs := sizeDiffs(&m.Domain, spec)
	if spec.Imported {
		return diffs, nil
	}
	saved, err := d.folderOf(spec.Address).record()
	if err != nil {
		return nil, err
	}
	if want := d.Substrate.DomainType; want != "" && want != m.Type {
		diffs = append(diffs, step.Diff{Field: "domain_type", From: m.Type, To: want})
	}
	const restarted = ", by a restart"
	listed := func(all []string) string { return cmp.Or(strings.Join(all, " "), "none") }
	switch want := addresses(spec); {
	case saved.Seeded && !slices.Equal(saved.Addresses, want):
		return append(diffs, step.Diff{Field: "links", From: listed(saved.Addresses), To: listed(want) + restarted}), nil
	case !maps.Equal(macsByTap(m.Devices.Interfaces), macsByTap(d.interfaces(spec.Wiring, nil))):
		return append(diffs, step.Diff{Field: "links", From: "other devices", To: "as declared" + restarted}), nil
	}
	for _, link := range spec.Wiring.Links {
		if held, err := wire.TapHeld(d.Host, spec.Address, link.Name); err != nil {
			return nil, err
		} else if !held {
			diffs = append(diffs, step.Diff{Field: "link " + link.Name, From: "unplugged", To: "plugged in" + restarted})
		}
	}
	return diffs, nil
}

// definitionText returns the domain as it will next boot.
func (d *Driver) definitionText(ctx context.Context, m *domain) (text string, err error) {
	err = d.call(ctx, "read the domain", func(api *rpc.Libvirt) (err error) {
		text, err = api.DomainGetXMLDesc(m.ref, rpc.DomainXMLInactive|rpc.DomainXMLSecure)
		return err
	})
	return text, err
}

// defined is definitionText, parsed.
func (d *Driver) defined(ctx context.Context, m *domain) (*libvirtxml.Domain, error) {
	text, err := d.definitionText(ctx, m)
	if err != nil {
		return nil, err
	}
	next := new(libvirtxml.Domain)
	if err := next.Unmarshal(text); err != nil {
		return nil, fmt.Errorf("cannot read the domain: %w", err)
	}
	return next, nil
}

// redefine sets the size, type and links for the next boot, and leaves the rest.
func (d *Driver) redefine(ctx context.Context, m *domain, spec driver.Spec) error {
	next, err := d.defined(ctx, m)
	if err != nil {
		return err
	}
	kind, err := d.domainType(ctx, next.OS.Type.Arch)
	if err != nil {
		return err
	}
	if kind == emulated && d.Substrate.DomainType == "" {
		d.Host.Warn(`libvirt cannot use KVM here, so the guest is emulated, which is slow; set domain_type = "qemu" if that is meant`)
	}
	devices := d.interfaces(spec.Wiring, next.Devices.Interfaces)
	if next.Type == kind && sizeDiffs(next, spec) == nil && maps.Equal(macsByTap(next.Devices.Interfaces), macsByTap(devices)) {
		return nil
	}
	if next.Type != kind {
		setType(next, kind)
	}
	vcpus, memory := sizeOf(spec)
	next.VCPU.Value, next.VCPU.Current, next.Memory.Value, next.CurrentMemory = vcpus, 0, memory, nil
	next.Devices.Interfaces = devices
	return d.define(ctx, next)
}

// resize changes an imported domain through the API. Rewriting its XML could drop elements that the
// library does not know.
func (d *Driver) resize(ctx context.Context, m *domain, spec driver.Spec) error {
	next, err := d.defined(ctx, m)
	if err != nil {
		return err
	}
	vcpus, memory := sizeOf(spec)
	return d.call(ctx, "resize the domain", func(api *rpc.Libvirt) (err error) {
		for _, diff := range sizeDiffs(next, spec) {
			if diff.Field == "vcpus" {
				if err = api.DomainSetVcpusFlags(m.ref, uint32(vcpus), uint32(rpc.DomainVCPUConfig|rpc.DomainVCPUMaximum)); err == nil {
					err = api.DomainSetVcpusFlags(m.ref, uint32(vcpus), uint32(rpc.DomainVCPUConfig))
				}
			} else if err = api.DomainSetMemoryFlags(m.ref, uint64(memory), uint32(rpc.DomainMemConfig|rpc.DomainMemMaximum)); err == nil {
				err = api.DomainSetMemoryFlags(m.ref, uint64(memory), uint32(rpc.DomainMemConfig))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
