package wire

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	kernelRoute netlink.RouteProtocol = unix.RTPROT_KERNEL
	// agentRoute labels the agent's routes. No routing daemon uses the number.
	agentRoute netlink.RouteProtocol = 104
)

// ensureSubnetRoute restores the route that the kernel made for an address.
func (s *Namespace) ensureSubnetRoute(p *Pass, device netlink.Link, address netip.Prefix) error {
	if !address.IsValid() || address.IsSingleIP() {
		return nil
	}
	routes, err := s.routes()
	if err != nil {
		return fmt.Errorf("cannot read routes: %w", err)
	}
	index, subnet := device.Attrs().Index, address.Masked()
	if slices.ContainsFunc(routes, func(r netlink.Route) bool { return r.LinkIndex == index && toPrefix(r.Dst) == subnet }) {
		return nil
	}
	return p.Fix("route "+subnet.String(), "absent", "direct", func() error {
		return s.handle.RouteAppend(&netlink.Route{LinkIndex: index, Dst: toNet(subnet), Src: address.Addr().AsSlice(),
			Scope: netlink.SCOPE_LINK, Protocol: kernelRoute})
	})
}

func (c *container) ensureRoutes() error {
	found, err := c.inside.routes()
	if err != nil {
		return fmt.Errorf("cannot read the node's routes: %w", err)
	}
	wanted := c.AllRoutes()
	for _, route := range found {
		if route.Protocol != agentRoute || slices.ContainsFunc(wanted, func(want Route) bool { return want.conflictsWith(route) }) {
			continue
		}
		err := c.pass.Fix("route "+toPrefix(route.Dst).String(), "via "+route.Gw.String(), "absent", func() error {
			route.Flags = 0 // the kernel reports flags that it does not take
			return c.inside.handle.RouteDel(&route)
		})
		if err != nil {
			return err
		}
	}
	for _, want := range wanted {
		if err := c.ensureRoute(want, found); err != nil {
			return err
		}
	}
	return nil
}

// conflictsWith reports whether the two routes compete for one place in the table.
func (r Route) conflictsWith(other netlink.Route) bool {
	return toPrefix(other.Dst) == r.Dst && other.Priority == r.Metric
}

func (c *container) ensureRoute(want Route, found []netlink.Route) error {
	link, ok := c.LinkTo(want.Via)
	if !ok {
		return fmt.Errorf("cannot route %s via %s: that is on none of the node's links", want.Dst, want.Via)
	}
	route := &netlink.Route{Dst: toNet(want.Dst), Gw: want.Via.AsSlice(), Priority: want.Metric, Protocol: agentRoute}
	if device := c.inside.device(c.names[link.Name]); device != nil {
		route.LinkIndex = device.Attrs().Index
	}
	from, add := "absent", c.inside.handle.RouteAdd
	if i := slices.IndexFunc(found, want.conflictsWith); i >= 0 {
		existing, device := found[i], c.inside.deviceAt(found[i].LinkIndex)
		switch {
		case toAddr(existing.Gw) == want.Via && existing.LinkIndex == route.LinkIndex:
			return nil
		case existing.Protocol != kernelRoute && device != nil && isAgentLink(device):
			from, add = "via "+existing.Gw.String(), c.inside.handle.RouteReplace
		case want.Dst.Bits() == 0:
			return nil // the node has chosen its own way out, such as a tunnel
		default:
			return fmt.Errorf("cannot route %s via %s: the node has a route of its own there; remove one of them", want.Dst, want.Via)
		}
	}
	return c.pass.Fix("route "+want.Dst.String(), from, "via "+want.Via.String(), func() error { return add(route) })
}

func isAgentLink(device netlink.Link) bool {
	return strings.HasPrefix(device.Attrs().Alias, "hpt-agent ")
}
