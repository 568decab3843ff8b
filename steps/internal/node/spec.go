package node

import (
	"cmp"
	"context"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
)

func (n *Node) substrate() driver.Substrate { return substrateOf(n.Substrate) }

// Virtual reports whether the node is a virtual machine.
func (n *Node) Virtual() bool { return isVirtual(n.substrate()) }

func isVirtual(substrate driver.Substrate) bool {
	return substrate.Type == onLibvirt || substrate.Type == onFirecracker
}

// settings returns the declared values of the settings that can change in place.
func (n *Node) settings(ctx context.Context, host *step.Host) settings {
	libvirt := valueOf(n.Provider.Libvirt)
	return settings{
		Wiring: n.Wiring(), Logins: n.logins(ctx, host),
		VCPUs: valueOf(cmp.Or(libvirt.VCPUs, n.VCPUs)), Memory: sizeOf(cmp.Or(libvirt.Memory, n.Memory)),
	}
}

// keepIgnored replaces each attribute in ignore_changes with its last applied value.
func (n *Node) keepIgnored(want *settings, last settings) {
	libvirt := valueOf(n.Provider.Libvirt)
	if n.Ignores("vcpus") && libvirt.VCPUs == nil || n.Ignores("provider") && libvirt.VCPUs != nil {
		want.VCPUs = last.VCPUs
	}
	if n.Ignores("memory") && libvirt.Memory == "" || n.Ignores("provider") && libvirt.Memory != "" {
		want.Memory = last.Memory
	}
	if n.Ignores(n.linkBlock()) {
		want.Wiring.Links = last.Wiring.Links
	}
	if n.Ignores("route") {
		want.Wiring.Routes = last.Wiring.Routes
	}
	if n.Ignores("port") {
		want.Wiring.Ports = last.Wiring.Ports
	}
	if n.Ignores("nat_from") || n.Ignores("nat_to") {
		want.Wiring.NATFrom, want.Wiring.NATTo = last.Wiring.NATFrom, last.Wiring.NATTo
	}
}

// baseSpec returns the part of a spec that the record alone can provide.
func baseSpec(host *step.Host, address string, s settings) driver.Spec {
	spec := driver.Spec{
		Address: address, Name: nameOf(host, address), Hostname: driver.Hostname(address),
		VCPUs: s.VCPUs, Memory: s.Memory, Wiring: s.Wiring,
	}
	if len(s.Logins) > 0 {
		spec.Login = s.Logins[0]
	}
	return spec
}

func (n *Node) spec(host *step.Host, s settings, from imageRefs) driver.Spec {
	spec := baseSpec(host, n.Address, s)
	spec.Image, spec.Env = from.image.found, n.Env
	spec.Wiring.Ports = slices.Concat(spec.Wiring.Ports, n.accessPorts)
	if links := s.Wiring.Links; len(links) > 0 && n.router == nil {
		spec.Hosts = append([]driver.HostEntry{{IP: links[0].IP.Addr(), Names: []string{spec.Hostname}}}, n.neighbours...)
	}
	docker, libvirt, firecracker := valueOf(n.Provider.Docker), valueOf(n.Provider.Libvirt), valueOf(n.Provider.Firecracker)
	spec.Docker = driver.DockerSpec{
		Privileged: docker.Privileged, PIDMode: docker.PIDMode, CgroupnsMode: docker.CgroupnsMode,
		Binds: n.binds(host), Entrypoint: docker.Entrypoint, Command: docker.Command, Idle: n.router != nil,
	}
	spec.Libvirt = driver.LibvirtSpec{
		NetworkInit: cmp.Or(libvirt.NetworkInit, "cloud_init"), MachineType: libvirt.MachineType,
		DiskSize: sizeOf(libvirt.DiskSize), AuthorizedKey: libvirt.SSHAuthorizedKey,
	}
	spec.Firecracker = driver.FirecrackerSpec{
		Kernel: from.kernel.found, CmdlineTemplate: from.cmdline, ChainInit: firecracker.ChainInit, AllowDirect: firecracker.AllowDirect,
	}
	return spec
}
