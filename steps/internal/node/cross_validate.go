package node

import (
	"errors"
	"fmt"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// A member is the step of a node or of a router.
type member interface {
	step.Step
	node() *Node
}

func (n *Node) node() *Node { return n }

// allocations are the addresses and host ports that the members seen so far use.
type allocations struct {
	// owners maps an IP or hardware address on a network to its member.
	owners map[[2]string]string
	ports  []publishedPort
}

type publishedPort struct {
	wire.Port
	by string
}

// crossValidate checks the members of type T for conflicts with all others, and gives each its
// fellow members and its kernel.
func crossValidate[T member](resources []step.Step) error {
	var kernels []*Kernel
	var members []*Node
	for _, resource := range resources {
		switch resource := resource.(type) {
		case *Kernel:
			kernels = append(kernels, resource)
		case member:
			members = append(members, resource.node())
		}
	}
	taken := allocations{owners: map[[2]string]string{}}
	var errs []error
	for _, resource := range resources {
		m, ok := resource.(member)
		if !ok {
			continue
		}
		clashes := taken.add(m)
		if _, ours := m.(T); ours {
			m.node().members = members
			errs = append(errs, clashes, chooseKernel(m, kernels))
		}
	}
	return errors.Join(errs...)
}

func (c *allocations) add(m member) error {
	n := m.node()
	wiring := n.Wiring()
	var errs []error
	take := func(attribute string, link wire.Link, value string) bool {
		key := [2]string{link.Network.Address, value}
		holder, taken := c.owners[key]
		if taken {
			errs = append(errs, step.InvalidIn(m, attribute, fmt.Sprintf("%s already has %s on %s", holder, value, link.Network.Address)))
		} else {
			c.owners[key] = n.Address
		}
		return !taken
	}
	for i, link := range wiring.Links {
		if n.Links[i].IP != "" && link.IP.IsValid() && link.Network.Address != "" && take(at(n.linkBlock(), i, "ip"), link, link.IP.Addr().String()) {
			attribute := "ip"
			if link.MAC != nil {
				attribute = "mac"
			}
			take(at(n.linkBlock(), i, attribute), link, wiring.MAC(link).String())
		}
	}
	for i, port := range n.Ports {
		if port.Exposure == "host" && port.HostIP != step.Unknown && port.Protocol != step.Unknown {
			errs = append(errs, c.publish(m, at("port", i, "published"), publishedPort{port.wire(), n.Address}))
		}
	}
	return errors.Join(errs...)
}

func (c *allocations) publish(by step.Step, attribute string, port publishedPort) error {
	for _, other := range c.ports {
		if port.Clashes(other.Port) {
			return step.InvalidIn(by, attribute, fmt.Sprintf("%s already publishes port %d on the host", other.by, port.Published))
		}
	}
	c.ports = append(c.ports, port)
	return nil
}

// chooseKernel gives a Firecracker node that names no kernel the only one there is.
func chooseKernel(m member, kernels []*Kernel) error {
	n := m.node()
	if named := valueOf(n.Provider.Firecracker).Kernel; n.substrate().Type != onFirecracker || named.Address != "" || named.Path.Text != "" {
		return nil
	}
	if len(kernels) != 1 {
		return step.InvalidIn(m, "substrate", fmt.Sprintf(
			`Firecracker needs a kernel, and there are %d sysbox_kernel resources; declare exactly one, or set kernel in a node's provider "firecracker" block`, len(kernels)))
	}
	n.onlyKernel = kernels[0]
	return nil
}
