package firewall

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/nft"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// filterPriority comes after the bridge's conntrack, and before br_netfilter.
const filterPriority = -100

// taps lays out a policy in the bridge family. Frames from the VM are judged in
// prerouting and those for it in postrouting, which sees the host's as well.
// A packet is forwarded if its address on the VM's side is not one of the VM's.
type taps struct {
	layout
	firewall *Firewall
	host     *step.Host
	node     wire.Node
}

func (f *Firewall) ensureAtTaps(p *wire.Pass, host *wire.Namespace, node wire.Node) error {
	// What the host sends out of a tap arrives at the VM.
	l := layout{devices: map[string]string{}, arrives: nft.Out, leaves: nft.In, ipv4: nft.EtherType(unix.ETH_P_IP)}
	t := &taps{l, f, p.Host, node}
	for _, link := range t.node.Links {
		t.devices[link.Name] = wire.TapName(p.Host, t.node.Address, link.Name)
	}
	name := wire.TableName(p.Host, f.Address)
	frames, packets := t.filter(), []nft.Chain(nil)
	if slices.ContainsFunc(f.Rules, func(rule Rule) bool { return len(rule.States) > 0 }) {
		frames, packets = append(frames, t.tracking()), t.withoutNAT()
	}
	err := host.EnsureTables(p, "rules",
		nft.Table{Family: nftables.TableFamilyBridge, Name: name, Chains: frames},
		nft.Table{Family: nftables.TableFamilyIPv4, Name: name, Chains: packets})
	if errors.Is(err, unix.EPROTO) || errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EOPNOTSUPP) {
		return fmt.Errorf("%w; at a VM's tap, states need the kernel module nf_conntrack_bridge, and reject needs nft_reject_bridge", err)
	}
	return err
}

func (t *taps) filter() []nft.Chain {
	prerouting := nft.Chain{Name: "prerouting", Hook: nftables.ChainHookPrerouting, Priority: filterPriority}
	postrouting := nft.Chain{Name: "postrouting", Hook: nftables.ChainHookPostrouting, Priority: filterPriority}
	// The agent's own connections (wire.Dial) pass every rule, as docker exec does for a container.
	// Only the forward hook sees both ports, so spoofed frames are dropped there.
	toAgent, fromAgent := nft.ToMAC(wire.DialMACPrefix()), nft.FromMAC(wire.DialMACPrefix())
	spoofing := nft.Chain{Name: "posing", Hook: nftables.ChainHookForward, Priority: filterPriority}
	rejects := t.firewall.DefaultInput == "reject" ||
		slices.ContainsFunc(t.firewall.Rules, func(rule Rule) bool { return rule.Direction == "input" && rule.Verdict == "reject" })
	var sent, received []nft.Rule
	for _, link := range t.node.Links {
		tap, own := t.devices[link.Name], link.IP.Addr()
		prerouting.Rules = append(prerouting.Rules,
			nft.NewRule(nft.In(tap), toAgent, nft.Accept()),
			nft.NewRule(nft.In(tap), nft.Goto("sent")))
		spoofing.Rules = append(spoofing.Rules,
			nft.NewRule(nft.In(tap), toAgent, nft.Not(nft.Out(wire.DialPortPrefix+"*")), nft.Drop()),
			nft.NewRule(nft.Out(tap), fromAgent, nft.Not(nft.In(wire.DialPortPrefix+"*")), nft.Drop()))
		postrouting.Rules = append(postrouting.Rules,
			nft.NewRule(nft.Out(tap), fromAgent, nft.Accept()),
			nft.NewRule(nft.Out(tap), nft.Goto("received")))
		sent = append(sent, nft.NewRule(t.ipv4, nft.Address(nft.Source, own), nft.Goto("output")))
		received = append(received,
			nft.NewRule(t.ipv4, nft.Address(nft.Destination, own), nft.Goto("input")),
			nft.NewRule(t.ipv4, nft.Address(nft.Destination, wire.Broadcast(link.IP)), nft.Goto("input")))
	}
	// The rules change before the links do, so the tap of a former link may still be there.
	former := wire.TapPattern(t.host, t.node.Address)
	prerouting.Rules = append(prerouting.Rules, nft.NewRule(nft.In(former), nft.Drop()))
	postrouting.Rules = append(postrouting.Rules, nft.NewRule(nft.Out(former), nft.Drop()))
	if rejects { // last, since these accept, and must not do so for what the VM sends
		for _, link := range t.node.Links {
			t.rejectEarly(&prerouting, link)
		}
	}
	// Multicast, and broadcast to all.
	received = append(received, nft.NewRule(t.ipv4, nft.Within(nft.Destination, netip.MustParsePrefix("224.0.0.0/3")), nft.Goto("input")))
	dispatch := func(name string, own []nft.Rule, forward string) nft.Chain {
		return nft.Chain{Name: name, Rules: slices.Concat(
			[]nft.Rule{nft.NewRule(nft.EtherType(unix.ETH_P_ARP), nft.Accept()), nft.NewRule(nft.Not(t.ipv4), nft.Drop())},
			own, []nft.Rule{nft.NewRule(nft.Goto(forward))})}
	}
	policy := func(direction, name string, adapt func(Rule) Rule) nft.Chain {
		return nft.Chain{Name: name, Rules: t.rules(t.firewall, direction, name, adapt)}
	}
	chains := []nft.Chain{
		prerouting, spoofing, postrouting, dispatch("sent", sent, "forward_sent"), dispatch("received", received, "forward_received"),
		policy("output", "output", asWritten), policy("forward", "forward_sent", asWritten),
		policy("input", "input", rejectAsDrop), policy("forward", "forward_received", rejectAsDrop),
	}
	return append(chains, t.chains...)
}

// rejectAsDrop is for postrouting, where the kernel cannot reject.
func rejectAsDrop(rule Rule) Rule {
	if rule.Verdict == "reject" {
		rule.Verdict = "drop"
	}
	return rule
}

// rejectEarly rejects a neighbour's packets for the VM as they enter the bridge.
// All other verdicts, with their counts and logs, are left to postrouting.
func (t *taps) rejectEarly(prerouting *nft.Chain, link wire.Link) {
	name := "reject_" + t.devices[link.Name]
	this := *t.firewall
	this.Rules = slices.DeleteFunc(slices.Clone(this.Rules), func(rule Rule) bool {
		return rule.InputAttachment != "" && rule.InputAttachment != link.Name
	})
	rules := t.rules(&this, "input", name, func(rule Rule) Rule {
		if rule.InputAttachment = ""; rule.Verdict != "reject" {
			rule.Verdict, rule.Counter, rule.Log = "accept", false, false
		}
		return rule
	})
	t.chains = append(t.chains, nft.Chain{Name: name, Rules: rules})
	prerouting.Rules = append(prerouting.Rules, nft.NewRule(
		nft.InGroup(wire.Group(t.host, link.Network)), nft.Not(nft.In(wire.DialPortPrefix+"*")), nft.ToMAC(t.node.MAC(link)),
		t.ipv4, nft.Address(nft.Destination, link.IP.Addr()), nft.Goto(name)))
}

// zone keeps a network's connections apart from those of another with the same
// addresses, and from the same packets on the far side of a router.
func (t *taps) zone(link wire.Link) uint16 { return uint16(wire.Group(t.host, link.Network)) | 1<<15 }

// tracking has conntrack follow the VM's bridged traffic, which the network hides
// from it. What goes through the host is tracked anyway.
func (t *taps) tracking() nft.Chain {
	chain := nft.Chain{Name: "tracking", Hook: nftables.ChainHookPrerouting, Priority: wire.NoTrackPriority - 10}
	for _, link := range t.node.Links {
		bridged := slices.Concat(nft.InGroup(wire.Group(t.host, link.Network)), nft.Not(nft.ToMAC(wire.BridgeMAC(t.host, link.Network))))
		for _, match := range []nft.Exprs{
			nft.In(t.devices[link.Name]),
			nft.ToMAC(t.node.MAC(link)),
			slices.Concat(t.ipv4, nft.Address(nft.Destination, link.IP.Addr())),
		} {
			chain.Rules = append(chain.Rules, nft.NewRule(bridged, match, nft.SetZone(t.zone(link)), nft.Accept()))
		}
	}
	return chain
}

// withoutNAT keeps the host's NAT off those connections, which br_netfilter shows it.
func (t *taps) withoutNAT() []nft.Chain {
	const first = -199 // NAT cannot come before conntrack, at -200
	arriving := nft.Chain{Name: "prerouting", Hook: nftables.ChainHookPrerouting, Priority: first, NAT: true}
	leaving := nft.Chain{Name: "postrouting", Hook: nftables.ChainHookPostrouting, Priority: first, NAT: true}
	for _, link := range t.node.Links {
		arriving.Rules = append(arriving.Rules, nft.NewRule(nft.InZone(t.zone(link)), nft.SkipNAT(nft.Destination)))
		leaving.Rules = append(leaving.Rules, nft.NewRule(nft.InZone(t.zone(link)), nft.SkipNAT(nft.Source)))
	}
	return []nft.Chain{arriving, leaving}
}
