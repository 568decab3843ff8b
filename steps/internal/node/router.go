package node

import (
	"context"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/firewall"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// A Router is a node that runs nothing, and forwards between its interfaces.
type Router struct {
	step.Self
	Substrate  step.Reference `hpt:"substrate,required" to:"substrate" doc:"What runs the router."`
	Image      step.Reference `hpt:"image,required" to:"sysbox_image,data.sysbox_image" doc:"What the router is made from. A container image's own program is not run."`
	Interfaces []Interface    `hpt:"interface" ignore:"interfaces" doc:"An attachment to a network."`
	Routes     []Route        `hpt:"route" ignore:"routes" doc:"A static route."`
	NATFrom    string         `hpt:"nat_from" doc:"The interface whose traffic is masqueraded."`
	NATTo      string         `hpt:"nat_to" doc:"The interface behind which it is masqueraded."`

	backing *Node
}

var (
	_ step.Importer  = (*Router)(nil)
	_ step.Noter     = (*Router)(nil)
	_ step.Preparer  = (*Router)(nil)
	_ step.Validator = (*Router)(nil)
)

// An Interface attaches a router to a network.
type Interface struct {
	Name    string         `hpt:"name,label,required,unique" doc:"What nat_from, nat_to and firewall rules call the interface."`
	Network step.Reference `hpt:"network,required" to:"sysbox_network,data.sysbox_network" doc:"The network."`
	IP      string         `hpt:"ip,required" doc:"The router's address, with its prefix length."`
}

// node returns the node that implements the router, which Validate is the first to ask for. The
// methods below delegate to it.
func (r *Router) node() *Node {
	if r.backing == nil {
		r.backing = &Node{Self: r.Self, Substrate: r.Substrate, Image: r.Image, Routes: r.Routes, router: r}
		for _, attachment := range r.Interfaces {
			r.backing.Links = append(r.backing.Links, Link{Name: attachment.Name, Network: attachment.Network, IP: attachment.IP})
		}
	}
	return r.backing
}

// Validate adds the router's own rules to those of a node.
func (r *Router) Validate() error {
	f := problems{r.node().Validate()}
	if len(r.Interfaces) == 0 {
		f.add("interface", "a router needs interface blocks")
	}
	for _, end := range []struct{ attribute, name, other string }{{"nat_from", r.NATFrom, r.NATTo}, {"nat_to", r.NATTo, r.NATFrom}} {
		switch {
		case end.name == "":
		case end.other == "":
			f.add(end.attribute, "nat_from and nat_to go together; set both")
		case !slices.ContainsFunc(r.Interfaces, func(i Interface) bool { return i.Name == end.name || i.Name == step.Unknown }):
			f.add(end.attribute, "the router has no interface %q", end.name)
		}
	}
	if r.NATTo != "" && r.NATTo == r.NATFrom {
		f.add("nat_to", "it must be another interface than nat_from")
	}
	return f.err()
}

// Check implements step.Step.
func (r *Router) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	return r.node().Check(ctx, host, turn)
}

// Prepare recovers an interrupted replacement.
func (r *Router) Prepare(ctx context.Context, host *step.Host, memo step.Memo) error {
	return r.node().Prepare(ctx, host, memo)
}

// Import adopts an existing container or domain.
func (r *Router) Import(ctx context.Context, host *step.Host, memo step.Memo, externalID string) error {
	return r.node().Import(ctx, host, memo, externalID)
}

// Note returns the router's location.
func (r *Router) Note(host *step.Host) string { return r.node().Note(host) }

// Footprint is that of the router's node.
func (r *Router) Footprint() step.Footprint { return r.node().Footprint() }

// Wiring returns the interfaces and routes as declared.
func (r *Router) Wiring() wire.Node { return r.node().Wiring() }

// EffectiveWiring is Wiring after ignore_changes.
func (r *Router) EffectiveWiring(host *step.Host) (wire.Node, error) {
	return r.node().EffectiveWiring(host)
}

// SetFirewall tells the router which firewall to install.
func (r *Router) SetFirewall(f *firewall.Firewall) { r.node().SetFirewall(f) }

// Virtual reports whether the router is a virtual machine.
func (r *Router) Virtual() bool { return r.node().Virtual() }

// Namespace returns the path of a container's network namespace.
func (r *Router) Namespace(ctx context.Context, host *step.Host) (string, error) {
	return r.node().Namespace(ctx, host)
}
