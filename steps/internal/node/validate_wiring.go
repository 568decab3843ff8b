package node

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/network"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

func (n *Node) validateLinks(f *problems) {
	for i, declared := range n.Links {
		attribute := func(name string) string { return at(n.linkBlock(), i, name) }
		link := n.wireLink(declared)
		if declared.IP == "" {
			if _, existing := declared.Network.Target.(*network.Existing); existing {
				f.add(attribute(""), "the agent cannot tell which addresses are free on a network that it does not keep; set ip")
			}
		} else if _, err := parsePrefix(declared.IP); f.check(attribute("ip"), err) {
			validateAddress(f, attribute("ip"), link)
		}
		if declared.Gateway != "" {
			_, err := parseIP(declared.Gateway)
			if f.check(attribute("gw"), err) && link.IP.IsValid() && (!link.IP.Contains(link.Gateway) || link.Gateway == link.IP.Addr()) {
				f.add(attribute("gw"), "%s is no neighbour of %s", link.Gateway, link.IP)
			}
		}
		if declared.MAC != "" && (len(link.MAC) != 6 || link.MAC[0]&1 != 0 || slices.Max(link.MAC) == 0) {
			f.add(attribute("mac"), "%q is not a unicast hardware address such as 02:00:00:00:00:01", declared.MAC)
		}
		for _, alias := range declared.Aliases {
			if !isHostName(alias) {
				f.add(attribute("aliases"), "%q is not a host name", alias)
			}
		}
	}
}

func validateAddress(f *problems, attribute string, link wire.Link) {
	ip, network := link.IP.Addr(), link.Network
	switch {
	case !network.CIDR.IsValid():
	case !network.CIDR.Contains(ip):
		f.add(attribute, "%s is outside %s, which is %s", ip, network.Address, network.CIDR)
	case network.CIDR.Bits() < 31 && (ip == network.CIDR.Addr() || !network.CIDR.Contains(ip.Next())):
		f.add(attribute, "%s is the first or last address of %s, which no member can have", ip, network.CIDR)
	case network.NAT && ip == network.HostIP():
		f.add(attribute, "%s is the host's own address on %s, which has nat; choose another", ip, network.Address)
	case network.NAT && !link.IP.Contains(network.HostIP()):
		f.add(attribute, "with this prefix length the node cannot reach the host at %s; write /%d", network.HostIP(), network.CIDR.Bits())
	}
}

func isHostName(name string) bool {
	return name != "" && len(name) <= 253 && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("-_.", r)
	})
}

// linksAreKnown is false if a link's address or network is unknown or wrong.
func linksAreKnown(wiring wire.Node) bool {
	return !slices.ContainsFunc(wiring.Links, func(link wire.Link) bool { return !link.IP.IsValid() || !link.Network.CIDR.IsValid() })
}

func (n *Node) validateRoutes(f *problems) {
	wiring := n.Wiring()
	seen := map[netip.Prefix]bool{}
	for i, route := range n.Routes {
		if dst, err := parsePrefix(route.Dst); f.check(at("route", i, "dst"), err) {
			switch {
			case dst != dst.Masked():
				f.add(at("route", i, "dst"), "%s has host bits set; write %s", dst, dst.Masked())
			case seen[dst]:
				f.add(at("route", i, "dst"), "the node has another route to %s", dst)
			case slices.ContainsFunc(wiring.Links, func(link wire.Link) bool { return link.IP.Masked() == dst }):
				f.add(at("route", i, "dst"), "the node is on %s itself", dst)
			}
			seen[dst] = true
		}
		if via, err := parseIP(route.Via); f.check(at("route", i, "via"), err) && linksAreKnown(wiring) {
			if link, found := wiring.LinkTo(via); !found || link.IP.Addr() == via {
				f.add(at("route", i, "via"), "%s is no neighbour on any of the node's links", via)
			}
		}
	}
}

func (n *Node) validatePorts(f *problems) {
	wiring := n.Wiring()
	_, reachable := wiring.NATLink()
	for i, port := range n.Ports {
		f.port(at("port", i, "target"), &port.Target)
		f.port(at("port", i, "published"), port.Published)
		if port.HostIP != "" {
			_, err := parseIP(port.HostIP)
			f.check(at("port", i, "host_ip"), err)
		}
		switch {
		case port.Exposure == step.Unknown:
		case port.Exposure != "host" && port.Published != nil:
			f.add(at("port", i, "published"), `it has no effect unless exposure is "host"`)
		case port.Exposure != "host" && port.HostIP != "":
			f.add(at("port", i, "host_ip"), `it has no effect unless exposure is "host"`)
		case port.Exposure != "host":
		case port.Published == nil:
			f.add(at("port", i, "exposure"), "host exposure needs published, the port on the host")
		case !reachable && linksAreKnown(wiring):
			f.add(at("port", i, "exposure"), "the host cannot reach this node; link it to a network with nat = true")
		}
	}
}
