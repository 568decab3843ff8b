package wire

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/nft"
)

// ensurePublished maintains the table that forwards a node's published ports to it.
func (s *Namespace) ensurePublished(p *Pass, node Node) error {
	table := nft.Table{Family: nftables.TableFamilyIPv4, Name: TableName(p.Host, node.Address)}
	if len(node.Ports) == 0 {
		return s.EnsureTables(p, "ports", table)
	}
	link, ok := node.NATLink()
	if !ok {
		return errors.New("cannot publish a port: the node has no link to a network with nat = true")
	}
	table.Chains = publishChains(node, link)
	found, err := s.tableDrift(p, "ports", table)
	if err == nil && found != "" {
		err = p.Fix("ports", found, "as declared", func() error {
			return inOrder(
				func() error { return CheckFree(node.Ports) },
				func() error { return s.rules.Replace(table) },
				func() error { return s.flushUDPFlows(node.Ports) },
			)
		})
	}
	if err != nil || !slices.ContainsFunc(node.Ports, func(port Port) bool { return port.everywhere() || port.HostIP.IsLoopback() }) {
		return err
	}
	return s.ensureSetting(p, ipv4Setting(BridgeName(p.Host, link.Network.Address), "route_localnet"), "1")
}

func publishChains(node Node, link Link) []nft.Chain {
	const priority = -100
	arriving := nft.Chain{Name: "prerouting", Hook: nftables.ChainHookPrerouting, Priority: priority, NAT: true}
	local := nft.Chain{Name: "output", Hook: nftables.ChainHookOutput, Priority: priority, NAT: true}
	for _, port := range node.Ports {
		to, protocol := nft.ToLocal(), byte(unix.IPPROTO_TCP)
		if !port.everywhere() {
			to = nft.Address(nft.Destination, port.HostIP)
		}
		if port.UDP {
			protocol = unix.IPPROTO_UDP
		}
		redirect := slices.Concat(nft.Protocol(protocol), nft.Ports(nft.Destination, port.Published, port.Published),
			to, nft.Redirect(link.IP.Addr(), port.Target))
		local.Rules = append(local.Rules, nft.NewRule(redirect))
		// NAT comes before the kernel refuses a neighbour's packet for 127.0.0.1.
		arriving.Rules = append(arriving.Rules, nft.NewRule(nft.Not(nft.Within(nft.Destination, loopback())), redirect))
	}
	chains := []nft.Chain{arriving, local}
	if slices.Contains(node.AllRoutes(), Route{Dst: netip.PrefixFrom(netip.IPv4Unspecified(), 0), Via: link.Network.HostIP()}) {
		return chains
	}
	// The node would send its answers to another gateway, so it must not see the client.
	return append(chains, nft.Chain{
		Name: "postrouting", Hook: nftables.ChainHookPostrouting, Priority: *nftables.ChainPriorityNATSource, NAT: true,
		Rules: []nft.Rule{nft.NewRule(nft.Redirected(), nft.Address(nft.Destination, link.IP.Addr()), nft.Masquerade())},
	})
}

// CheckFree refuses to take a port from a service of the host, such as its sshd,
// or to capture the traffic for an address that is not the host's.
func CheckFree(ports []Port) error {
	for _, port := range ports {
		address := netip.AddrPortFrom(netip.IPv4Unspecified(), port.Published)
		if !port.everywhere() {
			address = netip.AddrPortFrom(port.HostIP, port.Published)
		}
		var socket io.Closer
		var err error
		if port.UDP {
			socket, err = net.ListenUDP("udp4", net.UDPAddrFromAddrPort(address))
		} else {
			socket, err = net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(address))
		}
		switch {
		case errors.Is(err, unix.EADDRINUSE):
			return fmt.Errorf("a program on the host listens on %s; publish another port", address)
		case errors.Is(err, unix.EADDRNOTAVAIL):
			return fmt.Errorf("%s is not an address of the host; change host_ip", port.HostIP)
		case err != nil:
			return err
		}
		socket.Close()
	}
	return nil
}

// flushUDPFlows ends the UDP flows to published ports. NAT is decided once a flow,
// so a client that never pauses would otherwise never reach the node.
func (s *Namespace) flushUDPFlows(ports []Port) error {
	addresses, err := s.addresses()
	if err != nil {
		return err
	}
	var stale flows
	for _, port := range ports {
		for _, address := range addresses {
			if ip := toAddr(address.IP); port.UDP && (port.everywhere() || port.HostIP == ip) {
				stale = append(stale, netip.AddrPortFrom(ip, port.Published))
			}
		}
	}
	if len(stale) > 0 {
		// The ports work without this, so a kernel that lacks it fails nothing.
		_, _ = netlink.ConntrackDeleteFilters(netlink.ConntrackTable, unix.AF_INET, stale)
	}
	return nil
}

// flows selects UDP flows by their first destination.
type flows []netip.AddrPort

func (f flows) MatchConntrackFlow(flow *netlink.ConntrackFlow) bool {
	return flow.Forward.Protocol == unix.IPPROTO_UDP &&
		slices.Contains(f, netip.AddrPortFrom(toAddr(flow.Forward.DstIP), flow.Forward.DstPort))
}
