package firewall

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// maxMatches bounds what one step's lists multiply to.
const maxMatches = 20000

// protocolNumbers spares nft its lookups in /etc/protocols, which a host may lack.
var protocolNumbers = map[string]int{"tcp": 6, "udp": 17, "sctp": 132, "icmp": 1, "igmp": 2, "gre": 47, "esp": 50, "ah": 51, "ipip": 4, "ospf": 89, "vrrp": 112}

// Validate refuses what is no rule. It also judges the lines of the list, which no schema has seen.
func (f *Firewall) Validate() error {
	var refuse step.Refusals
	refuse.Blame("port", checkEach(f.Port, parsePorts))
	refuse.Blame("protocol", checkEach(f.Protocol, f.parseProtocol))
	refuse.Blame("from", checkEach(f.From, parsePrefix))
	refuse.Blame("to", checkEach(f.To, parsePrefix))
	refuse.Blame("interface", checkEach(f.Interface, parseInterface))
	verdicts := []string{"accept", "drop", "reject"}
	refuse.If(!slices.Contains(verdicts, f.Verdict), "verdict", "it must be accept, drop or reject")
	refuse.If(f.Default != "" && !slices.Contains(verdicts, f.Default), "default", "it must be accept, drop or reject")
	refuse.If(f.To != nil && !f.outgoing(), "to", `it is for outgoing packets; set direction = "out"`)
	refuse.If(f.From != nil && f.outgoing(), "from", "it is for incoming packets; an outgoing rule takes to")

	matchesAll := len(f.Port)+len(f.Protocol)+len(f.From)+len(f.To)+len(f.Interface) == 0
	refuse.If(f.Default != "" && (!matchesAll || f.outgoing() || f.Verdict != "accept"), "default", "the policy is for all incoming packets, and takes a step of its own")
	refuse.If(f.Default == "" && matchesAll && !f.Absent && (!f.outgoing() || f.Verdict == "accept"), "port",
		"the rule would match every packet; set port, protocol, from or interface, or set default for the policy")
	count := max(len(f.Port), 1) * max(len(f.Protocol), 1) * max(len(f.From)+len(f.To), 1) * max(len(f.Interface), 1)
	refuse.If(count > maxMatches, "from", fmt.Sprintf("its lists combine in %d ways, and a rule has at most %d", count, maxMatches))
	return refuse.Err()
}

func (f *Firewall) outgoing() bool { return f.Direction == "out" }

func (f *Firewall) turnsAway() bool { return cmp.Or(f.Default, f.Verdict) != "accept" }

func checkEach[T any](list []string, parse func(string) (T, error)) error {
	if list != nil && len(list) == 0 {
		return errors.New("an empty list could mean everything or nothing; leave it out to match everything, or leave out the rule")
	}
	for _, text := range list {
		if _, err := parse(text); err != nil {
			return err
		}
	}
	return nil
}

// A portRange is zero for all ports.
type portRange struct{ first, last uint16 }

func parsePorts(text string) (portRange, error) {
	from, to, isRange := strings.Cut(strings.Replace(text, ":", "-", 1), "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseUint(from, 10, 16)
	last, lastErr := strconv.ParseUint(to, 10, 16)
	if firstErr != nil || lastErr != nil || first == 0 || first > last {
		return portRange{}, fmt.Errorf("%q is not a port from 1 to 65535, or a rising range such as 8000-8100", text)
	}
	return portRange{uint16(first), uint16(last)}, nil
}

func (f *Firewall) parseProtocol(name string) (string, error) {
	switch {
	case protocolNumbers[name] == 0:
		return "", fmt.Errorf("%q is no protocol", name)
	case f.Port != nil && name != "tcp" && name != "udp" && name != "sctp":
		return "", fmt.Errorf("%s has no ports", name)
	}
	return name, nil
}

func parsePrefix(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	if address, addressErr := netip.ParseAddr(text); addressErr == nil && address.Zone() == "" {
		prefix, err = netip.PrefixFrom(address, address.BitLen()), nil
	}
	if err != nil || prefix.Addr().Is4In6() {
		return prefix, fmt.Errorf("%q is not an address or a prefix, such as 10.0.0.0/8 or 2001:db8::/32", text)
	}
	return prefix.Masked(), nil
}

func parseInterface(name string) (string, error) {
	stem := strings.TrimSuffix(name, "*")
	if stem == "" || len(stem) > 15 || strings.ContainsFunc(stem, func(r rune) bool { return !isPlain(r) }) {
		return "", fmt.Errorf("%q is not an interface's name, such as eth0 or wg*", name)
	}
	return name, nil
}

func isPlain(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune("._-@", r)
}

func (f *Firewall) protocols() []string {
	if f.Protocol == nil && f.Port != nil {
		return []string{"tcp"}
	}
	return f.Protocol
}

// String says all that a rule does, as in "accept tcp port 22 from 10.0.0.0/8". It is "" for nil.
func (f *Firewall) String() string {
	switch {
	case f == nil:
		return ""
	case f.Default != "":
		return f.Default + " by default"
	}
	text := f.Verdict
	if f.outgoing() {
		text += " outgoing"
	}
	labels := []string{" ", " port ", " from ", " to ", " on "}
	for i, list := range [][]string{f.protocols(), f.Port, f.From, f.To, f.Interface} {
		if list != nil {
			text += labels[i] + strings.Join(list, ",")
		}
	}
	return text
}

// A match is a rule with one item of each list. What is zero matches everything.
type match struct {
	rule     *Firewall
	peer     netip.Prefix
	ports    portRange
	protocol string
	device   string
}

// matches multiplies out the lists of a valid rule.
func (f *Firewall) matches() (all []match) {
	for _, peer := range parseEach(slices.Concat(f.From, f.To), parsePrefix) {
		for _, ports := range parseEach(f.Port, parsePorts) {
			for _, protocol := range parseEach(f.protocols(), f.parseProtocol) {
				for _, device := range parseEach(f.Interface, parseInterface) {
					all = append(all, match{f, peer, ports, protocol, device})
				}
			}
		}
	}
	return all
}

// parseEach gives one zero value for no list.
func parseEach[T any](list []string, parse func(string) (T, error)) []T {
	parsed := make([]T, max(len(list), 1))
	for i, text := range list {
		parsed[i], _ = parse(text) // Validate has accepted it
	}
	return parsed
}

// narrowerFirst orders matches so that the order of steps, and so of roles, never matters.
func narrowerFirst(a, b match) int {
	return slices.Compare(a.width(), b.width())
}

func (m match) width() []int {
	const unbounded = 1 << 16
	ports, protocol, device := unbounded, 1, unbounded
	if m.ports.first != 0 {
		ports = int(m.ports.last - m.ports.first)
	}
	if m.protocol != "" {
		protocol = 0
	}
	if m.device != "" {
		device = 0
	}
	if strings.HasSuffix(m.device, "*") {
		device = unbounded - len(m.device)
	}
	return []int{-max(m.peer.Bits(), 0), ports, protocol, device, slices.Index([]string{"drop", "reject", "accept"}, m.rule.Verdict)}
}
