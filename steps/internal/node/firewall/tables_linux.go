package firewall

import (
	"github.com/google/nftables"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/nft"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

// ensureFor is ensure for a target with these links.
func (f *Firewall) ensureFor(p *wire.Pass, node wire.Node, namespace string) error {
	outside, err := wire.HostNamespace(p.Host)
	if err != nil {
		return err
	}
	if namespace == "" {
		return f.ensureAtTaps(p, outside, node)
	}
	inside, err := wire.OpenNamespace(namespace)
	if err != nil {
		return err
	}
	defer inside.Close()
	l := &layout{devices: inside.DeviceNames(p.Host, outside, node), arrives: nft.In, leaves: nft.Out, ipv4: nft.IPv4()}
	// IPv6 never leaves the node. On its loopback, it meets the rules that name no address.
	base := func(direction string, hook *nftables.ChainHook, notLoopback nft.Exprs) nft.Chain {
		rules := []nft.Rule{nft.NewRule(nft.Not(nft.IPv4()), notLoopback, nft.Drop())}
		return nft.Chain{Name: direction, Hook: hook, Drops: true, Rules: append(rules, l.rules(f, direction, direction, asWritten)...)}
	}
	chains := []nft.Chain{
		base("input", nftables.ChainHookInput, nft.Not(nft.In("lo"))),
		base("output", nftables.ChainHookOutput, nft.Not(nft.Out("lo"))),
		base("forward", nftables.ChainHookForward, nil),
	}
	return inside.EnsureTables(p, "rules",
		nft.Table{Family: nftables.TableFamilyINet, Name: wire.TableName(p.Host, f.Address), Chains: append(chains, l.chains...)})
}

// removeTables removes the tables that ensure made.
func removeTables(p *wire.Pass, address, namespace string) error {
	name := wire.TableName(p.Host, address)
	if namespace == "" {
		host, err := wire.HostNamespace(p.Host)
		if err != nil {
			return err
		}
		return host.EnsureTables(p, "rules",
			nft.Table{Family: nftables.TableFamilyBridge, Name: name}, nft.Table{Family: nftables.TableFamilyIPv4, Name: name})
	}
	inside, err := wire.OpenNamespace(namespace)
	if err != nil {
		return err
	}
	defer inside.Close()
	return inside.EnsureTables(p, "rules", nft.Table{Family: nftables.TableFamilyINet, Name: name})
}
