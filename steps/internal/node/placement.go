package node

import (
	"context"
	"errors"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/driver"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/firewall"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// A placement is a node's address on a substrate, with its record and the node that was found
// there.
type placement struct {
	host      *step.Host
	address   string
	substrate driver.Substrate
	record    *record
	// have is nil if there is no such node.
	have *driver.Node
}

// find returns the node that the agent created or imported for an address.
func find(ctx context.Context, host *step.Host, address string, substrate driver.Substrate) (*placement, error) {
	saved, err := loadRecord(host, address)
	if err != nil {
		return nil, err
	}
	p := &placement{host: host, address: address, substrate: substrate, record: saved}
	d, err := p.driver()
	if err == nil {
		p.have, err = d.Inspect(ctx, address)
	}
	if err == nil && p.have == nil && saved.Baseline.Imported {
		p.have, err = d.Find(ctx, saved.Baseline.ID)
	}
	if p.have != nil {
		last, _ := saved.Applied.load(host)
		p.have.StopGrace = last.StopGrace
	}
	return p, err
}

// driver returns the substrate's driver. Do not keep it: each change to the host closes it.
func (p *placement) driver() (driver.Driver, error) { return driverFor(p.host, p.substrate) }

func (p *placement) imported() bool {
	return p.have != nil && p.record.Baseline.Imported && p.record.Baseline.ID == p.have.ID
}

// fingerprint returns the fingerprint of the declaration that the node was created from.
func (p *placement) fingerprint() fingerprint {
	if p.record.Baseline.ID == p.have.ID {
		return parseFingerprint(p.record.Baseline.Fingerprint)
	}
	return parseFingerprint(p.have.Fingerprint)
}

// onPreviousSubstrate returns the node if it still exists on another substrate than the declared
// one.
func (p *placement) onPreviousSubstrate(ctx context.Context) (*placement, error) {
	last, known := p.record.Substrate.load(p.host)
	if !known || last == p.substrate {
		return nil, nil
	}
	old, err := find(ctx, p.host, p.address, last)
	if errors.Is(err, step.ErrMissing) {
		p.host.Warn("the node may be left on its earlier substrate: " + err.Error())
		return nil, nil
	}
	if err != nil || old.have == nil {
		return nil, err
	}
	return old, nil
}

// SetFirewall tells the node which firewall to install before its links come up.
func (n *Node) SetFirewall(f *firewall.Firewall) { n.firewall = f }

// EffectiveWiring is Wiring, with the links that the node has if it ignores changes to them.
func (n *Node) EffectiveWiring(host *step.Host) (wire.Node, error) {
	n, err := n.withAddresses(host)
	if err != nil {
		return wire.Node{}, err
	}
	want := settings{Wiring: n.Wiring()}
	if !n.Ignores(n.linkBlock()) {
		return want.Wiring, nil
	}
	saved, err := loadRecord(host, n.Address)
	if err != nil {
		return wire.Node{}, err
	}
	if last, known := saved.Applied.load(host); known {
		n.keepIgnored(&want, last)
	}
	return want.Wiring, nil
}

// locate returns the network namespace of the container at a stored location.
func locate(ctx context.Context, host *step.Host, note string) (string, error) {
	substrate, address, err := decodeLocation(host, note)
	if err != nil {
		return "", err
	}
	return namespaceOf(ctx, host, address, substrate)
}

// Namespace returns the path of a container's network namespace.
func (n *Node) Namespace(ctx context.Context, host *step.Host) (string, error) {
	return namespaceOf(ctx, host, n.Address, n.substrate())
}

func namespaceOf(ctx context.Context, host *step.Host, address string, substrate driver.Substrate) (string, error) {
	p, err := find(ctx, host, address, substrate)
	if err == nil {
		err = p.requireRunning()
	}
	if err != nil {
		return "", err
	}
	if p.have.Netns == "" {
		return "", errors.New(address + " has no network namespace of its own on this host")
	}
	return p.have.Netns, nil
}

func (p *placement) requireRunning() error {
	if p.have == nil || !p.have.Running {
		return step.Missing("a running "+p.address, "start it first")
	}
	return nil
}
