package wire

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// CheckNetwork compares the host with a network. A bridge that is missing is
// the first of the plan's diffs, and its field is "bridge".
func CheckNetwork(host *step.Host, network Network) (Plan, error) {
	return Check(host, func(p *Pass) error {
		s, err := HostNamespace(host)
		if err != nil {
			return err
		}
		b := &bridge{Network: network, pass: p, ns: s, name: BridgeName(host, network.Address)}
		if err := inOrder(func() error { return ensureUnmanaged(p) }, b.checkHostFirewall, b.checkRouteOverlap, b.ensureZone, b.ensureDevice); err != nil || b.device == nil {
			return err
		}
		// Rules come before whatever lets packets in.
		return inOrder(b.findForwarding, b.releaseForwarding, b.ensureLabel, b.ensureRules, b.ensureSettings, b.ensureAddress, b.ensureForwarding)
	})
}

// CheckNetworkRemoved plans the removal of the network at address. Apply
// refuses while anything is attached to it.
func CheckNetworkRemoved(host *step.Host, address string) (Plan, error) {
	return Check(host, func(p *Pass) error {
		s, err := HostNamespace(host)
		if err != nil {
			return err
		}
		b := &bridge{Network: Network{Address: address}, pass: p, ns: s, name: BridgeName(host, address)}
		if b.device = s.device(b.name); b.device != nil {
			if err := p.Fix("bridge", b.name, "absent", b.remove); err != nil {
				return err
			}
		}
		return b.removeRules()
	})
}

// A bridge is a network during one pass.
type bridge struct {
	Network
	pass   *Pass
	ns     *Namespace
	name   string
	device netlink.Link // nil if missing
	// forwarding is label.forwarding as it should be.
	forwarding []int
}

func (b *bridge) ensureDevice() error {
	if b.device = b.ns.device(b.name); b.device != nil {
		if b.device.Type() != "bridge" {
			return fmt.Errorf("cannot make bridge %s: a %s device has that name; remove it", b.name, b.device.Type())
		}
		return b.ns.ensureMAC(b.pass, "mac", b.device, BridgeMAC(b.pass.Host, b.Network))
	}
	return b.pass.Fix("bridge", "absent", b.name+" for "+b.CIDR.String(), func() error {
		attrs := netlink.NewLinkAttrs()
		attrs.Name, attrs.HardwareAddr = b.name, BridgeMAC(b.pass.Host, b.Network)
		// With snooping, the bridge sends packets of its own, and loses multicast without a
		// querier.
		if err := b.ns.handle.LinkAdd(&netlink.Bridge{LinkAttrs: attrs, MulticastSnooping: new(false)}); err != nil {
			return err
		}
		err := b.ns.reload()
		b.device = b.ns.device(b.name)
		return err
	})
}

func (b *bridge) ensureLabel() error {
	alias, want := b.device.Attrs().Alias, label{b.Network, b.forwarding}.String()
	if alias == want {
		return nil
	}
	field, from, to := "label", alias, want
	if old := parseLabel(alias); old.CIDR.IsValid() && old.CIDR != b.CIDR {
		field, from, to = "cidr", old.CIDR.String(), b.CIDR.String()
	} else if old.CIDR.IsValid() && old.NAT != b.NAT {
		field, from, to = "nat", fmt.Sprint(old.NAT), fmt.Sprint(b.NAT)
	}
	return b.pass.Fix(field, from, to, func() error { return b.ns.handle.LinkSetAlias(b.device, want) })
}

// ensureSettings keeps the host off an isolated segment even when its rules are
// flushed: it answers no ARP there, and the reverse path filter, strict or
// loose, drops all that comes in by a device without an address.
func (b *bridge) ensureSettings() error {
	keep := func(name string, values ...string) func() error {
		return func() error { return b.ns.ensureSetting(b.pass, name, values...) }
	}
	arp := keep(ipv4Setting(b.name, "arp_ignore"), "8")
	if b.NAT {
		arp = keep(ipv4Setting(b.name, "arp_ignore"), "1")
	}
	return inOrder(keep(noIPv6(b.name), "1"), arp, keep(ipv4Setting(b.name, "rp_filter"), "2", "1"))
}

func (b *bridge) ensureAddress() error {
	var want netip.Prefix
	if b.NAT {
		want = netip.PrefixFrom(b.HostIP(), b.CIDR.Bits())
	}
	return inOrder(
		func() error {
			return b.ns.ensureAddresses(b.pass, "host address", b.device, want, func(netip.Prefix) bool { return true })
		},
		func() error { return b.ns.ensureUp(b.pass, "state", b.device) },
		func() error { return b.ns.ensureSubnetRoute(b.pass, b.device, want) },
	)
}

// checkRouteOverlap refuses a NAT network that overlaps one of the host's routes. A wider route
// through a gateway is allowed.
func (b *bridge) checkRouteOverlap() error {
	if !b.NAT {
		return nil
	}
	routes, err := b.ns.routes()
	if err != nil {
		return fmt.Errorf("cannot read the host's routes: %w", err)
	}
	var stale []netlink.Link
	for _, route := range routes {
		dst, device := toPrefix(route.Dst), b.ns.deviceAt(route.LinkIndex)
		if device == nil || device.Attrs().Name == b.name {
			continue
		}
		wider := dst.Bits() < b.CIDR.Bits() && (route.Gw != nil || route.Protocol != kernelRoute)
		if (!dst.Overlaps(b.CIDR) || wider) && !b.CIDR.Contains(toAddr(route.Gw)) {
			continue
		}
		if attrs := device.Attrs(); attrs.Name != BridgeName(b.pass.Host, parseLabel(attrs.Alias).Address) {
			return fmt.Errorf("cannot give the host an address in %s: that overlaps its route to %s on %s; choose another cidr", b.CIDR, dst, attrs.Name)
		}
		stale = append(stale, device)
	}
	// Declared networks cannot overlap, so these have been renamed or renumbered.
	for _, device := range stale {
		field := "host address on " + parseLabel(device.Attrs().Alias).Address
		if err := b.ns.ensureAddresses(b.pass, field, device, netip.Prefix{}, b.CIDR.Overlaps); err != nil {
			return err
		}
	}
	return nil
}

func (b *bridge) remove() error {
	for _, device := range b.ns.devices {
		if attrs := device.Attrs(); attrs.MasterIndex == b.device.Attrs().Index && !strings.HasPrefix(attrs.Name, DialPortPrefix) {
			return fmt.Errorf("%s is still attached; remove that first", strings.TrimSpace(attrs.Name+" "+attrs.Alias))
		}
	}
	if err := b.releaseForwarding(); err != nil {
		return err
	}
	return b.ns.remove(b.device)
}

// Bridges lists the bridges of the host.
func Bridges() ([]Bridge, error) {
	s, err := newNamespace(netns.None())
	if err != nil {
		return nil, err
	}
	defer s.Close()
	addresses, err := s.addresses()
	if err != nil {
		return nil, fmt.Errorf("cannot read the host's addresses: %w", err)
	}
	var bridges []Bridge
	for _, device := range s.devices {
		if device.Type() != "bridge" {
			continue
		}
		found := Bridge{Name: device.Attrs().Name, Network: parseLabel(device.Attrs().Alias).Network}
		for _, address := range addresses {
			if address.LinkIndex == device.Attrs().Index && !found.HostIP.IsValid() {
				found.HostIP, found.Network.CIDR = toAddr(address.IP), toPrefix(address.IPNet).Masked()
			}
		}
		bridges = append(bridges, found)
	}
	return bridges, nil
}
