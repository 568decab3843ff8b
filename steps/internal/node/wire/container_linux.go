package wire

import (
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/google/nftables"
	"github.com/vishvananda/netlink"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/nft"
)

// CheckNamespace compares a container's network namespace, and its published
// ports, with the node. It leaves devices, addresses and routes of others alone.
func CheckNamespace(host *step.Host, node Node, path string) (Plan, error) {
	return Check(host, func(p *Pass) error {
		outside, err := HostNamespace(host)
		if err != nil {
			return err
		}
		inside, err := OpenNamespace(path)
		if errors.Is(err, errSharesHost) && len(node.Links)+len(node.Routes) == 0 {
			return nil
		} else if err != nil {
			return err
		}
		defer inside.Close()
		c := &container{Node: node, pass: p, outside: outside, inside: inside, names: inside.DeviceNames(host, outside, node)}
		return inOrder(c.ensureForwarding, c.removeStaleLinks, c.ensureLinks, c.ensureRoutes,
			func() error { return outside.ensurePublished(p, node) })
	})
}

// A container is a node with a namespace, during one pass.
type container struct {
	Node
	pass            *Pass
	outside, inside *Namespace
	names           map[string]string
}

// DeviceNames returns what each link is called in a container's namespace, now
// or once it is made: eth0, eth1 and so on, less the names that others have taken.
func (s *Namespace) DeviceNames(host *step.Host, outside *Namespace, node Node) map[string]string {
	names, next := map[string]string{}, 0
	for _, link := range node.Links {
		for names[link.Name] == "" {
			name := "eth" + strconv.Itoa(next)
			next++
			if device := s.device(name); device == nil || isEndOf(host, outside, node, device) {
				names[link.Name] = name
			}
		}
	}
	return names
}

func isEndOf(host *step.Host, outside *Namespace, node Node, end netlink.Link) bool {
	port := outside.deviceAt(end.Attrs().ParentIndex)
	return arePeers(port, end) && strings.HasPrefix(port.Attrs().Name, portPrefix(host, vethPrefix, node.Address))
}

func arePeers(a, b netlink.Link) bool {
	return a != nil && b != nil && a.Attrs().ParentIndex == b.Attrs().Index && b.Attrs().ParentIndex == a.Attrs().Index
}

func (c *container) port(link Link) string {
	return portName(c.pass.Host, vethPrefix, c.Address, link.Name)
}

func (c *container) ensureForwarding() error {
	if !c.Forwards {
		// A new namespace inherits the host's setting, which would make a router of
		// any node with two links. What the node sets later is left alone.
		if len(c.Links) > 0 && !slices.ContainsFunc(c.inside.devices, func(d netlink.Link) bool { return d.Type() == "veth" }) {
			return c.inside.ensureSetting(c.pass, ipForward, "0")
		}
		return nil
	}
	table := nft.Table{Family: nftables.TableFamilyIPv4, Name: TableName(c.pass.Host, c.Address)}
	if from, to := c.names[c.NATFrom], c.names[c.NATTo]; from != "" && to != "" {
		table.Chains = []nft.Chain{{
			Name: "postrouting", Hook: nftables.ChainHookPostrouting, Priority: *nftables.ChainPriorityNATSource, NAT: true,
			Rules: []nft.Rule{nft.NewRule(nft.In(from), nft.Out(to), nft.Masquerade())},
		}}
	}
	if err := c.inside.EnsureTables(c.pass, "masquerading", table); err != nil {
		return err
	}
	return c.inside.ensureSetting(c.pass, ipForward, "1")
}

// removeStaleLinks removes the veths that are not declared, that lead to an
// earlier container, or whose place among the links has changed.
func (c *container) removeStaleLinks() error {
	intact := Node{Address: c.Address}
	for _, link := range c.Links {
		if arePeers(c.outside.device(c.port(link)), c.inside.device(c.names[link.Name])) {
			intact.Links = append(intact.Links, link)
		}
	}
	if err := c.outside.removePorts(c.pass, tapPrefix, Node{Address: c.Address}); err != nil {
		return err
	}
	return c.outside.removePorts(c.pass, vethPrefix, intact)
}

func (c *container) ensureLinks() error {
	for _, link := range c.Links {
		if err := c.outside.prepareFor(c.pass, link.Network); err != nil {
			return err
		}
		port, end := c.outside.device(c.port(link)), c.inside.device(c.names[link.Name])
		var err error
		if arePeers(port, end) {
			err = c.ensureLink(link, port, end)
		} else {
			err = c.pass.Fix("link "+link.Name, "absent", link.IP.String(), func() error { return c.addLink(link) })
		}
		if err != nil {
			return err
		}
	}
	if c.pass.applying {
		return c.inside.reload()
	}
	return nil
}

func (c *container) addLink(link Link) error {
	attrs := netlink.NewLinkAttrs()
	attrs.Name = c.port(link)
	veth := netlink.NewVeth(attrs)
	veth.PeerName, veth.PeerHardwareAddr, veth.PeerNamespace = c.names[link.Name], c.MAC(link), netlink.NsFd(c.inside.namespace)
	if err := c.outside.handle.LinkAdd(veth); err != nil {
		return err
	}
	end, err := c.inside.handle.LinkByName(veth.PeerName)
	if err != nil {
		return err
	}
	// Neighbours learn at once of a new hardware address.
	if err := c.inside.set(ipv4Setting(veth.PeerName, "arp_notify"), "1"); err != nil {
		return err
	}
	return c.ensureLink(link, veth, end)
}

func (c *container) ensureLink(link Link, port, end netlink.Link) error {
	field := "link " + link.Name
	// The alias tells the agent's address from those that the node added itself.
	alias := "hpt-agent " + link.IP.String()
	wasOurs := func(found netip.Prefix) bool { return end.Attrs().Alias == "hpt-agent "+found.String() }
	return inOrder(
		func() error { return c.outside.ensureAttached(c.pass, field, port, link.Network, c.portAlias(link)) },
		func() error { return c.inside.ensureAddresses(c.pass, field+" ip", end, link.IP, wasOurs) },
		func() error {
			if end.Attrs().Alias == alias || !c.pass.applying {
				return nil
			}
			return c.inside.handle.LinkSetAlias(end, alias)
		},
		func() error { return c.inside.ensureMAC(c.pass, field+" mac", end, c.MAC(link)) },
		func() error { return c.inside.ensureUp(c.pass, field, end) },
		func() error { return c.inside.ensureSubnetRoute(c.pass, end, link.IP) },
	)
}
