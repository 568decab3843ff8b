package node

import (
	"cmp"
	"context"
	"net"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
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
		StopGrace: valueOf(n.Provider.Docker).StopGrace,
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
	docker, libvirt, firecracker := valueOf(n.Provider.Docker), valueOf(n.Provider.Libvirt), valueOf(n.Provider.Firecracker)
	spec.Docker = driver.DockerSpec{
		Privileged: docker.Privileged, PIDMode: docker.PIDMode, CgroupnsMode: docker.CgroupnsMode,
		Binds: n.binds(host), Entrypoint: docker.Entrypoint, Command: docker.Command, Idle: n.router != nil,
		User: docker.User, StopGrace: s.StopGrace, Labels: docker.Labels, CapAdd: docker.CapAdd, CapDrop: docker.CapDrop,
		ReadOnly: docker.ReadOnly, Tmpfs: docker.Tmpfs, ShmSize: sizeOf(docker.ShmSize),
	}
	if h := docker.Healthcheck; h != nil {
		spec.Docker.Health = &driver.HealthCheck{Command: h.Command, Interval: h.Interval, Timeout: h.Timeout, StartPeriod: h.StartPeriod, Retries: h.Retries}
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

// Wiring returns the links, routes and published ports as declared. A value that
// is unknown or wrong is left unset.
func (n *Node) Wiring() wire.Node {
	wiring := wire.Node{Address: n.Address}
	if n.router != nil {
		wiring.Forwards, wiring.NATFrom, wiring.NATTo = true, n.router.NATFrom, n.router.NATTo
	}
	for _, link := range n.Links {
		wiring.Links = append(wiring.Links, n.wireLink(link))
	}
	for _, route := range n.Routes {
		dst, _ := parsePrefix(route.Dst)
		via, _ := parseIP(route.Via)
		wiring.Routes = append(wiring.Routes, wire.Route{Dst: dst, Via: via})
	}
	for _, port := range n.Ports {
		if port.Exposure == "host" {
			wiring.Ports = append(wiring.Ports, port.wire())
		}
	}
	return wiring
}

// Footprint claims the node, and reserves its addresses.
func (n *Node) Footprint() step.Footprint {
	footprint := n.Self.Footprint()
	footprint.Makes = n.Wiring().Addresses()
	return footprint
}

// wireLink gives a link without an ip the address assigned to it. Until there is one, as in
// validation, the network's own address stands in.
func (n *Node) wireLink(l Link) wire.Link {
	link := wire.Link{Name: l.Name}
	if network, known := l.Network.Target.(interface{ Wire() wire.Network }); known {
		link.Network = network.Wire()
	}
	link.IP, _ = parsePrefix(l.IP)
	if l.IP == "" {
		link.IP = cmp.Or(n.assigned[nodeLink{n.Address, l.Name}], link.Network.CIDR)
	}
	if l.Gateway != "" {
		link.Gateway, _ = parseIP(l.Gateway)
	}
	if l.MAC != "" {
		link.MAC, _ = net.ParseMAC(l.MAC)
	}
	return link
}

func (p Port) wire() wire.Port {
	hostIP, _ := parseIP(p.HostIP)
	return wire.Port{UDP: p.Protocol == "udp", HostIP: hostIP, Published: uint16(valueOf(p.Published)), Target: uint16(p.Target)}
}

// linkBlock is what the config calls the node's links.
func (n *Node) linkBlock() string {
	if n.router != nil {
		return "interface"
	}
	return "link"
}
