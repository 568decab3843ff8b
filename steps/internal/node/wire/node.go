// Package wire connects nodes: it owns the bridges, veth links, taps, routes,
// masquerading and published ports. Each Check function only reads, and returns
// a Plan of what differs. It knows no kind of step and no substrate.
package wire

import (
	"context"
	"fmt"
	"net"
	"net/netip"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A Network is one bridge.
type Network struct {
	// Address is that of the step, such as sysbox_network.dmz.
	Address string
	// CIDR is not valid if it is unknown.
	CIDR netip.Prefix
	NAT  bool
	// Bridge is set for a network that the agent only joins, and does not keep.
	Bridge string
}

// HostIP returns the address that the host has, if the network has NAT.
func (n Network) HostIP() netip.Addr { return n.CIDR.Addr().Next() }

// A Node is all that is declared about the wiring of a node or a router.
type Node struct {
	// Address is that of the step. Every name on the host derives from it.
	Address string
	Links   []Link
	Routes  []Route
	// Ports are those with exposure = "host".
	Ports []Port
	// Forwards makes a router. NATFrom and NATTo name links, or are both empty.
	Forwards       bool
	NATFrom, NATTo string
}

// A Link attaches a node to a network.
type Link struct {
	Name    string
	Network Network
	IP      netip.Prefix
	// Gateway and MAC are as declared, so may be unset. See Node.AllRoutes and Node.MAC.
	Gateway netip.Addr
	MAC     net.HardwareAddr
}

// A Route leads to Dst through a neighbour.
type Route struct {
	Dst netip.Prefix
	Via netip.Addr
	// Metric ranks the default routes of several links.
	Metric int
}

// Same ignores metrics, which a guest's network manager chooses for itself.
func (r Route) Same(other Route) bool { return r.Dst == other.Dst && r.Via == other.Via }

// A Port is published on the host.
type Port struct {
	UDP bool
	// HostIP is unset or 0.0.0.0 for every address of the host.
	HostIP            netip.Addr
	Published, Target uint16
}

func (p Port) everywhere() bool { return !p.HostIP.IsValid() || p.HostIP.IsUnspecified() }

// String gives the port as [IP:]PUBLISHED->TARGET/PROTOCOL.
func (p Port) String() string {
	ip, protocol := "", "tcp"
	if !p.everywhere() {
		ip = p.HostIP.String() + ":"
	}
	if p.UDP {
		protocol = "udp"
	}
	return fmt.Sprintf("%s%d->%d/%s", ip, p.Published, p.Target, protocol)
}

// Clashes reports whether the host cannot publish both.
func (p Port) Clashes(other Port) bool {
	return p.UDP == other.UDP && p.Published == other.Published && (p.HostIP == other.HostIP || p.everywhere() || other.everywhere())
}

// A Member is the step of a node or a router, as a firewall sees it.
type Member interface {
	// Wiring does not read the host.
	Wiring() Node
	// Virtual reports whether the member is a VM, and so has taps and no namespace.
	Virtual() bool
	// Namespace returns the path of a container's network namespace, such as
	// /proc/PID/ns/net. Its error wraps step.ErrMissing if nothing is running.
	Namespace(ctx context.Context, host *step.Host) (string, error)
}

// MAC returns the link's declared hardware address, or else one derived from
// its IP address, so that neighbours' ARP caches outlive a replaced node.
func (n Node) MAC(link Link) net.HardwareAddr {
	if link.MAC != nil {
		return link.MAC
	}
	return append(net.HardwareAddr{0x02, digest(link.Network.Address)[0]}, link.IP.Addr().AsSlice()...)
}

// Broadcast returns the last address of an IPv4 prefix.
func Broadcast(prefix netip.Prefix) netip.Addr {
	last := prefix.Addr().As4()
	for i, bits := range net.CIDRMask(prefix.Bits(), 32) {
		last[i] |= ^bits
	}
	return netip.AddrFrom4(last)
}

// AllRoutes returns the declared routes, then a default route for each gateway.
// With no default declared, the host is the gateway on the first NAT network.
func (n Node) AllRoutes() []Route {
	everywhere := netip.PrefixFrom(netip.IPv4Unspecified(), 0)
	var routes []Route
	defaults := 0
	add := func(route Route) {
		if route.Dst == everywhere {
			route.Metric = defaults
			defaults++
		}
		routes = append(routes, route)
	}
	for _, route := range n.Routes {
		add(route)
	}
	for _, link := range n.Links {
		if link.Gateway.IsValid() {
			add(Route{Dst: everywhere, Via: link.Gateway})
		}
	}
	if link, ok := n.NATLink(); ok && defaults == 0 {
		add(Route{Dst: everywhere, Via: link.Network.HostIP()})
	}
	return routes
}

// NATLink returns the first link by which the host reaches the node. Without
// one, no port can be published.
func (n Node) NATLink() (Link, bool) {
	for _, link := range n.Links {
		if link.Network.NAT {
			return link, true
		}
	}
	return Link{}, false
}

// LinkTo returns the first link on which ip is a neighbour.
func (n Node) LinkTo(ip netip.Addr) (Link, bool) {
	for _, link := range n.Links {
		if link.IP.Contains(ip) {
			return link, true
		}
	}
	return Link{}, false
}

// Link returns the link with that name.
func (n Node) Link(name string) (Link, bool) {
	for _, link := range n.Links {
		if link.Name == name {
			return link, true
		}
	}
	return Link{}, false
}

// Addresses returns the IP addresses that the node's step must reserve, so that Dial avoids them.
func (n Node) Addresses() []step.Thing {
	var things []step.Thing
	for _, link := range n.Links {
		things = append(things, addressThing(link.Network, link.IP.Addr()))
	}
	for _, route := range n.AllRoutes() {
		if link, ok := n.LinkTo(route.Via); ok {
			things = append(things, addressThing(link.Network, route.Via))
		}
	}
	return things
}

func addressThing(network Network, ip netip.Addr) step.Thing {
	return step.Thing{Type: "address", Name: ip.String() + " on " + network.Address}
}
