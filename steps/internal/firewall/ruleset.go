package firewall

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const tableName = "hpt_firewall"

// deleteTable works whether or not the table exists. nft makes one transaction of a file.
const deleteTable = "table inet " + tableName + "\ndelete table inet " + tableName + "\n"

// The text has no sets and no counters, so that nft.Conn.Digest sees all of it.
const (
	replies = "ct state established,related accept\n"
	// Errors, and IPv6's discovery of neighbours, routers and multicast listeners.
	neededICMP = `icmp type destination-unreachable accept
icmp type time-exceeded accept
icmp type parameter-problem accept
icmpv6 type 1-4 accept
icmpv6 type 130-136 accept
icmpv6 type 143 accept
`
	alwaysIn = replies + "iifname \"lo\" accept\n" + neededICMP + `meta nfproto ipv4 udp sport 67 udp dport 68 accept
ip6 daddr fe80::/10 udp dport 546 accept
`
	alwaysOut = replies + "oifname \"lo\" accept\n" + neededICMP + `meta nfproto ipv4 udp sport 68 udp dport 67 accept
meta nfproto ipv6 udp sport 546 udp dport 547 accept
`
	// unlessRuled passes the policy, but not a rule. Switches need answers to IGMP queries.
	unlessRuled = `icmp type echo-request accept
icmpv6 type echo-request accept
meta l4proto 2 accept
ct status dnat accept
`
	// toPublishedPorts picks out what is forwarded to a container or a node.
	toPublishedPorts = replies + `ct status dnat oifname "docker*" jump published
ct status dnat oifname "br-*" jump published
ct status dnat oifname "hptb*" jump published
`
)

func (r rules) policy() string {
	if policy := r[policyID]; policy != nil {
		return policy.Default
	}
	return "accept"
}

// matches returns those of one direction, in the order in which they are tried.
func (r rules) matches(outgoing bool) (all []match) {
	for _, id := range slices.Sorted(maps.Keys(r)) {
		if id != policyID && r[id].outgoing() == outgoing {
			all = append(all, r[id].matches()...)
		}
	}
	slices.SortStableFunc(all, narrowerFirst)
	return all
}

// ruleset returns the text for nft -f, or "" if there are no rules.
func (r rules) ruleset() string {
	if len(r) == 0 {
		return ""
	}
	var text strings.Builder
	chain := func(name, hook, body string) {
		if hook != "" {
			body = "type filter hook " + name + " priority 0; policy " + hook + ";\n" + body
		}
		fmt.Fprintf(&text, "\tchain %s {\n\t\t%s\n\t}\n", name, strings.ReplaceAll(strings.TrimSpace(body), "\n", "\n\t\t"))
	}
	text.WriteString("# hpt-agent writes this file from its firewall steps.\n" + deleteTable + "table inet " + tableName + " {\n")

	incoming := r.matches(false)
	input := alwaysIn + lines(incoming, "th dport") + unlessRuled
	switch policy := r.policy(); policy {
	case "reject":
		chain("input", "drop", input+"meta l4proto 6 reject with tcp reset\nreject")
	default:
		chain("input", policy, input)
	}
	if slices.ContainsFunc(incoming, func(m match) bool { return m.rule.turnsAway() }) {
		chain("published", "", lines(incoming, "ct original proto-dst"))
		chain("forward", "accept", toPublishedPorts)
	}
	if outgoing := r.matches(true); outgoing != nil {
		chain("output", "accept", alwaysOut+lines(outgoing, "th dport"))
	}
	return text.String() + "}\n"
}

// lines renders matches. port is the expression that gives a packet's port.
func lines(matches []match, port string) string {
	var text strings.Builder
	for _, m := range matches {
		protocols := []int{protocolNumbers[m.protocol]}
		if m.protocol == "icmp" {
			const icmpv6 = 58
			protocols = append(protocols, icmpv6)
		}
		for _, protocol := range protocols {
			text.WriteString(m.line(protocol, port))
		}
	}
	return text.String()
}

func (m match) line(protocol int, port string) string {
	device, peer, family := "iifname", "saddr", "ip"
	if m.rule.outgoing() {
		device, peer = "oifname", "daddr"
	}
	if m.peer.Addr().Is6() {
		family = "ip6"
	}
	var words []string
	if m.device != "" {
		words = append(words, device, `"`+m.device+`"`)
	}
	if m.peer.IsValid() {
		words = append(words, family, peer, m.peer.String())
	}
	if protocol != 0 {
		words = append(words, "meta l4proto", fmt.Sprint(protocol))
	}
	if m.ports.first < m.ports.last {
		words = append(words, port, fmt.Sprintf("%d-%d", m.ports.first, m.ports.last))
	} else if m.ports.first != 0 {
		words = append(words, port, fmt.Sprint(m.ports.first))
	}
	words = append(words, m.rule.Verdict)
	if m.rule.Verdict == "reject" && m.protocol == "tcp" {
		words = append(words, "with tcp reset")
	}
	if m.rule.Name != "" {
		words = append(words, "comment", `"`+comment(m.rule.Name)+`"`)
	}
	return strings.Join(words, " ") + "\n"
}

// comment makes a name safe between quotes, for which nft has no escapes.
func comment(name string) string {
	const maxLength = 100
	plain := strings.Map(func(r rune) rune {
		if isPlain(r) || r == ' ' {
			return r
		}
		return '_'
	}, name)
	return plain[:min(len(plain), maxLength)]
}
