package node

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// A networkIP is an address on the network of a step.
type networkIP struct {
	network string
	ip      netip.Addr
}

// assignments has the address of each link in the config that declares none.
type assignments map[nodeLink]netip.Prefix

type nodeLink struct{ node, link string }

// withAddresses returns a copy of the node that knows the addresses which links have on this host.
// Those of all nodes are assigned at once, since each must know its neighbours'.
func (n *Node) withAddresses(host *step.Host) (*Node, error) {
	assigned, err := step.Table(host, func() (*assignments, error) {
		if !slices.ContainsFunc(n.members, func(m *Node) bool { return len(m.linksWithoutIP()) > 0 }) {
			return &assignments{}, nil
		}
		var applied []wire.Node
		for _, saved := range allRecords(host) {
			last, _ := saved.Applied.load(host)
			applied = append(applied, last.Wiring)
		}
		assigned, err := assign(n.members, applied)
		return &assigned, err
	})
	if err != nil {
		return nil, err
	}
	return n.with(*assigned), nil
}

func (n *Node) with(assigned assignments) *Node {
	onHost := *n
	onHost.assigned = assigned
	return &onHost
}

func (n *Node) linksWithoutIP() (links []wire.Link) {
	for _, link := range n.Links {
		if link.IP == "" {
			links = append(links, n.wireLink(link))
		}
	}
	return links
}

// assign keeps the address that a link has in applied, unless the config now gives that to
// another. Other links get one that is neither declared nor applied anywhere.
func assign(members []*Node, applied []wire.Node) (assignments, error) {
	assigned, taken := assignments{}, map[networkIP]bool{}
	for _, m := range members {
		wiring := m.Wiring()
		for _, link := range wiring.Links {
			taken[networkIP{link.Network.Address, link.IP.Addr()}] = true
		}
	}
	for _, last := range applied {
		i := slices.IndexFunc(members, func(m *Node) bool { return m.Address == last.Address })
		if i < 0 {
			continue
		}
		for _, link := range members[i].linksWithoutIP() {
			had, _ := last.Link(link.Name)
			key, cidr := networkIP{link.Network.Address, had.IP.Addr()}, link.Network.CIDR
			if had.Network.Address == key.network && cidr.Contains(key.ip) && !taken[key] {
				assigned[nodeLink{last.Address, link.Name}], taken[key] = netip.PrefixFrom(key.ip, cidr.Bits()), true
			}
		}
	}
	for _, wiring := range applied {
		for _, link := range wiring.Links {
			taken[networkIP{link.Network.Address, link.IP.Addr()}] = true
		}
	}
	for _, m := range members {
		for _, link := range m.linksWithoutIP() {
			if assigned[nodeLink{m.Address, link.Name}].IsValid() {
				continue
			}
			ip, found := freeAddress(link.Network, m.Address+" "+link.Name, taken)
			if !found {
				return nil, fmt.Errorf("cannot give %s an address: %s has none left; widen its cidr", m.Address, link.Network.Address)
			}
			assigned[nodeLink{m.Address, link.Name}], taken[networkIP{link.Network.Address, ip}] = netip.PrefixFrom(ip, link.Network.CIDR.Bits()), true
		}
	}
	return assigned, nil
}

// freeAddress searches from a point that seed decides, so that hosts with one config mostly
// agree. It leaves the first address to the gateway, and the last to wire.Dial.
func freeAddress(network wire.Network, seed string, taken map[networkIP]bool) (netip.Addr, bool) {
	const reserved = 4 // those two, and the network's own and broadcast addresses
	count := int64(1)<<(32-network.CIDR.Bits()) - reserved
	sum := sha256.Sum256([]byte(seed))
	base, start := binary.BigEndian.Uint32(network.CIDR.Addr().AsSlice()), int64(binary.BigEndian.Uint32(sum[:]))
	for i := range count {
		ip, _ := netip.AddrFromSlice(binary.BigEndian.AppendUint32(nil, base+2+uint32((start+i)%count)))
		if !taken[networkIP{network.Address, ip}] {
			return ip, true
		}
	}
	return netip.Addr{}, false
}

// hosts returns the names that a container with this wiring resolves: its own, and the aliases
// and names of the nodes on its networks. A name that an alias or a second node has is left out.
func (n *Node) hosts(wiring wire.Node) []driver.HostEntry {
	if len(wiring.Links) == 0 || n.router != nil {
		return nil
	}
	entries := []driver.HostEntry{{IP: wiring.Links[0].IP.Addr(), Names: []string{driver.Hostname(n.Address)}}}
	named := map[*Node]netip.Addr{}
	var networks []string
	for _, ours := range wiring.Links {
		if slices.Contains(networks, ours.Network.Address) {
			continue
		}
		networks = append(networks, ours.Network.Address)
		for _, m := range n.members {
			for _, link := range m.Links {
				if link.Network.Address != ours.Network.Address {
					continue
				}
				ip := cmp.Or(n.assigned[nodeLink{m.Address, link.Name}], m.wireLink(link).IP).Addr()
				if len(link.Aliases) > 0 {
					entries = append(entries, driver.HostEntry{IP: ip, Names: link.Aliases})
				}
				named[m] = cmp.Or(named[m], ip)
			}
		}
	}
	uses := map[string]int{}
	for _, entry := range entries {
		for _, name := range entry.Names {
			uses[name]++
		}
	}
	for m := range named {
		uses[driver.Hostname(m.Address)]++
	}
	for _, m := range n.members {
		if name := driver.Hostname(m.Address); named[m].IsValid() && uses[name] == 1 {
			entries = append(entries, driver.HostEntry{IP: named[m], Names: []string{name}})
		}
	}
	return entries
}
