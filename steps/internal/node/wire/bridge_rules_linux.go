package wire

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/google/nftables"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/nft"
)

// NoTrackPriority is where bridged frames are hidden from conntrack. A rule that
// wants one tracked gives it a zone before.
const NoTrackPriority = -300

func loopback() netip.Prefix { return netip.MustParsePrefix("127.0.0.0/8") }

func (b *bridge) ensureRules() error {
	exemptions := nft.Exemptions{First: []nft.Rule{nft.NewRule(nft.In(b.name), nft.Out(b.name), nft.Count(), nft.Accept())}}
	if !b.NAT {
		return b.setRules(b.frameChains(), nil, exemptions)
	}
	// These only override Docker's drop. The network's own table still filters.
	exemptions.Last = []nft.Rule{
		nft.NewRule(nft.In(b.name), nft.Count(), nft.Accept()),
		nft.NewRule(nft.Out(b.name), nft.Count(), nft.Accept()),
	}
	return b.setRules(b.frameChains(), b.natChains(), exemptions)
}

func (b *bridge) removeRules() error { return b.setRules(nil, nil, nft.Exemptions{}) }

func (b *bridge) setRules(frames, packets []nft.Chain, exemptions nft.Exemptions) error {
	name := TableName(b.pass.Host, b.Address)
	err := b.ns.EnsureTables(b.pass, "rules",
		nft.Table{Family: nftables.TableFamilyBridge, Name: name, Chains: frames},
		nft.Table{Family: nftables.TableFamilyIPv4, Name: name, Chains: packets})
	if err != nil {
		return err
	}
	exemptions.Label = name
	ok, err := b.ns.rules.Exempts(exemptions)
	// Each reload of firewalld flushes them, and Docker then puts back only its own drop.
	b.ns.monitor(b.pass, name+" exemptions", ok && len(exemptions.First) > 0, func(rules *nft.Conn) bool {
		ok, err := rules.Exempts(exemptions)
		return ok || err != nil
	})
	if ok || err != nil {
		return err
	}
	from, to := "different", "as declared"
	if len(exemptions.First) == 0 {
		from, to = "present", "absent"
	}
	return b.pass.Fix("rules in DOCKER-USER", from, to, func() error { return b.ns.rules.Exempt(exemptions) })
}

// frameChains keep the host's conntrack and NAT away from traffic between
// members, which br_netfilter would show them, and the host off an isolated segment.
func (b *bridge) frameChains() []nft.Chain {
	group := Group(b.pass.Host, b.Network)
	untracked := nft.Chain{Name: "prerouting", Hook: nftables.ChainHookPrerouting, Priority: NoTrackPriority}
	if b.NAT {
		untracked.Rules = []nft.Rule{nft.NewRule(nft.InGroup(group), nft.Not(nft.ToMAC(BridgeMAC(b.pass.Host, b.Network))), nft.NoTrack())}
		return []nft.Chain{untracked}
	}
	untracked.Rules = []nft.Rule{nft.NewRule(nft.InGroup(group), nft.NoTrack())}
	return []nft.Chain{
		untracked,
		{Name: "input", Hook: nftables.ChainHookInput, Rules: []nft.Rule{nft.NewRule(nft.InGroup(group), nft.Drop())}},
	}
}

func (b *bridge) natChains() []nft.Chain {
	in, out, fromMember := nft.In(b.name), nft.Out(b.name), nft.Within(nft.Source, b.CIDR)
	forward := []nft.Rule{
		nft.NewRule(in, out, nft.Accept()),
		// Neither could be masqueraded, so each would leave with a private address.
		nft.NewRule(in, nft.Not(fromMember), nft.Drop()),
		nft.NewRule(in, nft.State(nft.Invalid), nft.Drop()),
		nft.NewRule(nft.State(nft.Established|nft.Related), nft.Accept()),
		nft.NewRule(nft.Redirected(), nft.Accept()),
		nft.NewRule(out, nft.Drop()),
	}
	for _, name := range b.dockerBridges() {
		forward = append(forward, nft.NewRule(in, nft.Out(name), nft.Drop()))
	}
	for _, name := range b.forwardingDevices() {
		var routed nft.Exprs
		if b.ns.device(name).Type() == "bridge" {
			routed = nft.Not(nft.Out(name)) // br_netfilter shows this chain what is only bridged, too
		}
		forward = append(forward, nft.NewRule(nft.In(name), routed, nft.Drop()))
	}
	return []nft.Chain{
		// A port that is published on the loopback needs route_localnet.
		{Name: "prerouting", Hook: nftables.ChainHookPrerouting, Priority: *nftables.ChainPriorityRaw, Rules: []nft.Rule{
			nft.NewRule(in, nft.Within(nft.Source, loopback()), nft.Drop()),
			nft.NewRule(in, nft.Within(nft.Destination, loopback()), nft.Drop()),
		}},
		{Name: "forward", Hook: nftables.ChainHookForward, Rules: forward},
		{Name: "postrouting", Hook: nftables.ChainHookPostrouting, Priority: *nftables.ChainPriorityNATSource, NAT: true, Rules: []nft.Rule{
			nft.NewRule(fromMember, nft.Not(out), nft.Not(nft.Out("lo")), nft.Masquerade()),
			// A member would not send these answers back through the host.
			nft.NewRule(out, nft.Redirected(), fromMember, nft.Masquerade()),
			nft.NewRule(out, nft.Within(nft.Source, loopback()), nft.Masquerade()),
		}},
	}
}

// dockerBridges returns the bridges that Docker protects, and that the
// exemptions would otherwise open to nodes.
func (b *bridge) dockerBridges() []string {
	names := []string{"docker0", "docker_gwbridge"}
	for _, device := range b.ns.devices {
		id, ok := strings.CutPrefix(device.Attrs().Name, "br-")
		if ok && len(id) == 12 && strings.Trim(id, "0123456789abcdef") == "" {
			names = append(names, device.Attrs().Name)
		}
	}
	slices.Sort(names)
	return names
}
