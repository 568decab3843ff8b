// Package network is the kind sysbox_network and its data source. Package wire
// does the work on the host.
package network

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// Kind returns the kind sysbox_network.
func Kind() *step.Kind {
	return &step.Kind{
		Name:          "sysbox_network",
		Doc:           "A network that containers and virtual machines share: isolated, or with NAT to the outside.",
		New:           func() step.Declared { return new(Network) },
		Resource:      true,
		CrossValidate: refuseOverlaps,
		Data:          func() step.DataSource { return new(Existing) },
		Prune:         func(orphan step.Orphan) step.Step { return removal{orphan.Thing.Name} },
	}
}

// Network keeps a Linux bridge.
type Network struct {
	step.Self
	CIDR string `hpt:"cidr,required,public" doc:"IPv4 prefix of the network, such as 10.0.1.0/24."`
	Type string `hpt:"type" enum:"bridge" default:"bridge" doc:"How the network is built."`
	NAT  bool   `hpt:"nat" doc:"Give the host the first address, and masquerade traffic to the outside."`
}

var _ step.Validator = (*Network)(nil)

// Wire returns the network as a link needs it.
func (n *Network) Wire() wire.Network {
	cidr, _ := parseCIDR(n.CIDR)
	return wire.Network{Address: n.Address, CIDR: cidr, NAT: n.NAT}
}

// Validate implements step.Validator.
func (n *Network) Validate() error {
	cidr, err := parseCIDR(n.CIDR)
	if err != nil {
		return step.Invalid("cidr", err.Error())
	}
	if n.NAT && cidr.Bits() > 30 {
		return step.Invalid("cidr", n.CIDR+" has no room for the host and a node; use /30 or wider")
	}
	return nil
}

func parseCIDR(text string) (netip.Prefix, error) {
	cidr, err := netip.ParsePrefix(text)
	switch {
	case err != nil:
		return netip.Prefix{}, fmt.Errorf("%q is not a prefix such as 10.0.1.0/24", text)
	case !cidr.Addr().Is4():
		return netip.Prefix{}, fmt.Errorf("%s is IPv6, and networks are IPv4 only", text)
	case cidr != cidr.Masked():
		return netip.Prefix{}, fmt.Errorf("%s is an address, not a network; write %s", text, cidr.Masked())
	}
	for _, reserved := range []string{"0.0.0.0/8", "127.0.0.0/8", "224.0.0.0/3"} {
		if cidr.Overlaps(netip.MustParsePrefix(reserved)) {
			return netip.Prefix{}, fmt.Errorf("%s overlaps %s, which is reserved; use a private range", text, reserved)
		}
	}
	return cidr, nil
}

// refuseOverlaps lets isolated networks overlap, since the host routes to none of them.
func refuseOverlaps(resources []step.Step) error {
	var earlier []wire.Network
	var errs []error
	for _, resource := range resources {
		n, ok := resource.(*Network)
		if !ok || !n.NAT {
			continue
		}
		this := n.Wire()
		for _, other := range earlier {
			if this.CIDR.Overlaps(other.CIDR) {
				errs = append(errs, step.InvalidIn(n, "cidr",
					fmt.Sprintf("%s overlaps %s of %s; networks with nat = true need ranges of their own", this.CIDR, other.CIDR, other.Address)))
				break
			}
		}
		earlier = append(earlier, this)
	}
	return errors.Join(errs...)
}

// Check implements step.Step.
func (n *Network) Check(_ context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	want, err := n.Effective(host)
	if err != nil {
		return step.Change{}, err
	}
	plan, err := wire.CheckNetwork(host, want)
	if slices.ContainsFunc(plan.Diffs, func(diff step.Diff) bool { return diff.Field == "bridge" }) {
		return plan.Change(step.Create), err
	}
	return plan.Change(step.Update), err
}

// Effective is Wire after ignore_changes: ignored attributes come from the existing bridge.
func (n *Network) Effective(host *step.Host) (wire.Network, error) {
	want := n.Wire()
	if len(n.Ignored) == 0 {
		return want, nil
	}
	bridges, err := wire.Bridges()
	for _, found := range bridges {
		if found.Name != wire.BridgeName(host, n.Address) || !found.Network.CIDR.IsValid() {
			continue
		}
		if n.Ignores("cidr") {
			want.CIDR = found.Network.CIDR
		}
		if n.Ignores("nat") {
			want.NAT = found.Network.NAT
		}
	}
	return want, err
}

type removal struct{ address string }

func (r removal) Check(_ context.Context, host *step.Host, _ step.Turn) (step.Change, error) {
	plan, err := wire.CheckNetworkRemoved(host, r.address)
	return plan.Change(step.Remove), err
}
