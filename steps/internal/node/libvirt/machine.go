package libvirt

import (
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"slices"

	rpc "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// The types of domain.
const (
	kvm      = "kvm"
	emulated = "qemu"
)

const defaultMemory = 512 << 20

// sizeOf returns CPUs and KiB. For an adopted node, zero leaves one as it is.
func sizeOf(spec driver.Spec) (vcpus, memory uint) {
	if !spec.Imported {
		spec.VCPUs, spec.Memory = cmp.Or(spec.VCPUs, 1), cmp.Or(spec.Memory, defaultMemory)
	}
	return uint(spec.VCPUs), uint((spec.Memory+1<<20-1)>>20) << 10 // libvirt rounds up to MiB
}

// platformOf returns libvirt's name for the architecture, and the machine type.
func platformOf(spec driver.Spec) (arch, machine string) {
	if spec.Image.Architecture == "arm64" {
		return "aarch64", cmp.Or(spec.Libvirt.MachineType, "virt")
	}
	return "x86_64", cmp.Or(spec.Libvirt.MachineType, "q35")
}

// domainType asks libvirt, which knows whether QEMU can use KVM.
func (d *Driver) domainType(ctx context.Context, arch string) (string, error) {
	var host libvirtxml.Caps
	if err := d.call(ctx, "read libvirt's capabilities", func(api *rpc.Libvirt) error {
		text, err := api.ConnectGetCapabilities()
		if err != nil {
			return err
		}
		return host.Unmarshal(text)
	}); err != nil {
		return "", err
	}
	var offered []string
	for _, guest := range host.Guests {
		for _, kind := range guest.Arch.Domains {
			if guest.OSType == "hvm" && guest.Arch.Name == arch {
				offered = append(offered, kind.Type)
			}
		}
	}
	switch want := d.Substrate.DomainType; {
	case len(offered) == 0:
		return "", driver.Unavailable(fmt.Errorf("cannot run the guest: libvirt has no QEMU for %s; install it", arch))
	case want != emulated && slices.Contains(offered, kvm):
		return kvm, nil
	case want == kvm:
		return "", fmt.Errorf("cannot run the guest: libvirt cannot use KVM for %s on this host; enable virtualization so that /dev/kvm works, or remove domain_type to emulate", arch)
	}
	return emulated, nil
}

// setType gives the guest every CPU feature there is, which newer systems need.
func setType(definition *libvirtxml.Domain, kind string) {
	definition.Type, definition.CPU = kind, &libvirtxml.DomainCPU{Mode: "host-passthrough"}
	if kind == emulated {
		definition.CPU.Mode = "maximum"
	}
}

func (d *Driver) definition(spec driver.Spec, id, kind string) (*libvirtxml.Domain, error) {
	metadata, err := xml.Marshal(labels{Owner: d.Owner, Address: spec.Address, Fingerprint: spec.Fingerprint})
	if err != nil {
		return nil, err
	}
	f := d.folderOf(spec.Address)
	vcpus, memory := sizeOf(spec)
	arch, machine := platformOf(spec)
	definition := &libvirtxml.Domain{
		Name: spec.Name, UUID: id, Metadata: &libvirtxml.DomainMetadata{XML: string(metadata)},
		VCPU: &libvirtxml.DomainVCPU{Value: vcpus}, Memory: &libvirtxml.DomainMemory{Value: memory, Unit: "KiB"},
		OS:       &libvirtxml.DomainOS{Type: &libvirtxml.DomainOSType{Type: "hvm", Arch: arch, Machine: machine}},
		Features: &libvirtxml.DomainFeatureList{ACPI: &libvirtxml.DomainFeature{}},
		Devices: &libvirtxml.DomainDeviceList{
			Disks:       []libvirtxml.DomainDisk{disk(f.disk(), "qcow2", "vda")},
			Interfaces:  d.interfaces(spec.Wiring, nil),
			Controllers: []libvirtxml.DomainController{{Type: "usb", Model: "none"}},
			Serials: []libvirtxml.DomainSerial{{
				Source: &libvirtxml.DomainChardevSource{Pty: &libvirtxml.DomainChardevSourcePty{}},
				Log:    &libvirtxml.DomainChardevLog{File: consoleLog(spec.Name)},
			}},
			RNGs: []libvirtxml.DomainRNG{{
				Model: "virtio", Backend: &libvirtxml.DomainRNGBackend{Random: &libvirtxml.DomainRNGBackendRandom{Device: "/dev/urandom"}},
			}},
		},
	}
	setType(definition, kind)
	if arch == "aarch64" {
		// Left to itself, libvirt may pick firmware that boots only signed images.
		definition.OS.Firmware = "efi"
		definition.OS.FirmwareInfo = &libvirtxml.DomainOSFirmwareInfo{Features: []libvirtxml.DomainOSFirmwareFeature{{Name: "enrolled-keys", Enabled: "no"}}}
	} else { // the boot loader of some cloud images resets a machine that has no display
		definition.Devices.Videos = []libvirtxml.DomainVideo{{Model: libvirtxml.DomainVideoModel{Type: "vga"}}}
	}
	if seeded(spec) {
		// Not a CD-ROM, for which cloud kernels have no driver.
		seed := disk(f.seed(), "raw", "vdb")
		seed.ReadOnly = &libvirtxml.DomainDiskReadOnly{}
		definition.Devices.Disks = append(definition.Devices.Disks, seed)
	}
	return definition, nil
}

func seeded(spec driver.Spec) bool { return spec.Libvirt.NetworkInit != "preconfigured" }

func disk(path, format, device string) libvirtxml.DomainDisk {
	return libvirtxml.DomainDisk{
		Device: "disk", Driver: &libvirtxml.DomainDiskDriver{Name: "qemu", Type: format},
		Source: &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{File: path}},
		Target: &libvirtxml.DomainDiskTarget{Dev: device, Bus: "virtio"},
	}
}

// interfaces keeps the PCI slot of each that stays, by which a guest may name it.
func (d *Driver) interfaces(node wire.Node, former []libvirtxml.DomainInterface) (devices []libvirtxml.DomainInterface) {
	for _, link := range node.Links {
		device := libvirtxml.DomainInterface{
			MAC:    &libvirtxml.DomainInterfaceMAC{Address: node.MAC(link).String()},
			Source: &libvirtxml.DomainInterfaceSource{Ethernet: &libvirtxml.DomainInterfaceSourceEthernet{}},
			Target: &libvirtxml.DomainInterfaceTarget{Dev: wire.TapName(d.Host, node.Address, link.Name), Managed: "no"},
			Model:  &libvirtxml.DomainInterfaceModel{Type: "virtio"},
			ROM:    &libvirtxml.DomainROM{Enabled: "no"},
		}
		for _, old := range former {
			if old.Target != nil && old.Target.Dev == device.Target.Dev {
				device.Address = old.Address
			}
		}
		devices = append(devices, device)
	}
	return devices
}

// macsByTap describes interfaces, so that they can be compared.
func macsByTap(devices []libvirtxml.DomainInterface) map[string]string {
	macs := map[string]string{}
	for _, device := range devices {
		var tap string
		if device.Target != nil {
			tap = device.Target.Dev
		}
		if device.MAC != nil {
			macs[tap] = device.MAC.Address
		}
	}
	return macs
}
