package firewall

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/nft"
)

// A layout turns rules into the chains of one table.
type layout struct {
	// devices holds the device name of each attachment.
	devices map[string]string
	// arrives and leaves match a device as the target sees a packet pass it.
	arrives, leaves func(device string) nft.Exprs
	// ipv4 comes before each match of an address.
	ipv4 nft.Exprs
	// chains are those that single rules need.
	chains []nft.Chain
}

// rules returns the rules of one direction, ending in its default. Chains that
// they need are named after chain.
func (l *layout) rules(f *Firewall, direction, chain string, adapt func(Rule) Rule) []nft.Rule {
	defaults := map[string]string{"input": f.DefaultInput, "output": f.DefaultOutput, "forward": f.DefaultForward}
	var rules []nft.Rule
	for i, rule := range append(withLaterPackets(f.Rules), Rule{Name: "default", Direction: direction, Verdict: defaults[direction]}) {
		if rule.Direction == direction {
			rules = append(rules, l.rule(adapt(rule), fmt.Sprintf("%s_%d", chain, i+1)))
		}
	}
	return rules
}

func asWritten(rule Rule) Rule { return rule }

// rule gives each list of alternatives a chain, whose entries all go on to the
// next. So the size is the sum of the lists and not their product, and a packet
// that meets two entries is still counted once.
func (l *layout) rule(r Rule, name string) nft.Rule {
	var always nft.Exprs
	var stages [][]nft.Exprs
	for _, alternatives := range l.conditions(r) {
		if len(alternatives) == 1 {
			always = append(always, alternatives[0]...)
		} else if len(alternatives) > 1 {
			stages = append(stages, alternatives)
		}
	}
	label := printable(r.Name)
	then := verdict(r)
	if r.Counter {
		then = append(nft.Count(), then...)
	}
	enter := func(chain string, first bool) nft.Exprs {
		if first {
			return nft.Jump(chain)
		}
		return nft.Goto(chain)
	}
	if r.Log {
		l.chains = append(l.chains, nft.Chain{Name: name, Rules: []nft.Rule{nft.NewRule(nft.Log("hpt-agent " + label + ": ")), nft.NewRule(protocol(r), then)}})
		then = enter(name, len(stages) == 0)
	}
	for i, alternatives := range slices.Backward(stages) {
		chain := nft.Chain{Name: fmt.Sprintf("%s_%d", name, i+1)}
		for _, match := range alternatives {
			chain.Rules = append(chain.Rules, nft.NewRule(protocol(r), match, then))
		}
		l.chains = append(l.chains, chain)
		then = enter(chain.Name, i == 0)
	}
	rule := nft.NewRule(protocol(r), always, then)
	rule.Comment = label
	return rule
}

// protocol is repeated in each chain, so that `nft list` can name the ports.
func protocol(r Rule) nft.Exprs {
	number, ok := map[string]byte{"tcp": unix.IPPROTO_TCP, "udp": unix.IPPROTO_UDP, "icmp": unix.IPPROTO_ICMP}[r.Protocol]
	if !ok {
		return nil
	}
	return nft.Protocol(number)
}

// conditions returns the alternatives for each field of a valid rule.
func (l *layout) conditions(r Rule) [][]nft.Exprs {
	cidrs := func(side nft.Side, list []string) (matches []nft.Exprs) {
		for _, text := range list {
			prefix, _ := parseCIDR(text)
			matches = append(matches, slices.Concat(l.ipv4, nft.Within(side, prefix)))
		}
		return matches
	}
	ports := func(side nft.Side, list []string) (matches []nft.Exprs) {
		for _, text := range list {
			span, _ := parsePorts(text)
			matches = append(matches, nft.Ports(side, span.first, span.last))
		}
		return matches
	}
	conditions := [][]nft.Exprs{
		cidrs(nft.Source, r.SourceCIDRs), cidrs(nft.Destination, r.DestinationCIDRs),
		ports(nft.Source, r.SourcePorts), ports(nft.Destination, r.DestinationPorts),
	}
	if r.InputAttachment != "" {
		conditions = append(conditions, []nft.Exprs{l.arrives(l.devices[r.InputAttachment])})
	}
	if r.OutputAttachment != "" {
		conditions = append(conditions, []nft.Exprs{l.leaves(l.devices[r.OutputAttachment])})
	}
	var states uint32
	for _, text := range r.States {
		bit, _ := parseState(text)
		states |= bit
	}
	if states != 0 {
		conditions = append(conditions, []nft.Exprs{nft.State(states)})
	}
	return conditions
}

func verdict(r Rule) nft.Exprs {
	switch {
	case r.Verdict == "accept":
		return nft.Accept()
	case r.Verdict == "reject" && r.Protocol == "tcp":
		return nft.Reset()
	case r.Verdict == "reject":
		return nft.Reject()
	}
	return nft.Drop()
}

// printable fits a name into a comment or a log prefix.
func printable(name string) string {
	name = strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || r == '"' || r == '$' {
			return '_'
		}
		return r
	}, name)
	return name[:min(len(name), 100)]
}
