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

// A Rule matches a packet that meets every field, and any entry of each list.
type Rule struct {
	Name             string   `hpt:"name,label,required,unique,public" doc:"Name of the rule, shown in its comment and in the log."`
	Direction        string   `hpt:"direction,required" enum:"input,output,forward" doc:"Whether the rule is for packets to, from or through the target."`
	Verdict          string   `hpt:"verdict,required" enum:"accept,drop,reject" doc:"What happens to a packet that matches."`
	Protocol         string   `hpt:"protocol" enum:"all,tcp,udp,icmp" default:"all" doc:"Protocol to match."`
	SourceCIDRs      []string `hpt:"source_cidrs" doc:"IPv4 prefixes or addresses that the packet may come from."`
	DestinationCIDRs []string `hpt:"destination_cidrs" doc:"IPv4 prefixes or addresses that the packet may be for."`
	SourcePorts      []string `hpt:"source_ports" doc:"Source ports, or ranges such as 1000-2000."`
	DestinationPorts []string `hpt:"destination_ports" doc:"Destination ports, or ranges such as 1000-2000."`
	InputAttachment  string   `hpt:"input_attachment" doc:"The target's link or interface by which the packet arrives."`
	OutputAttachment string   `hpt:"output_attachment" doc:"The target's link or interface by which the packet leaves."`
	States           []string `hpt:"states" doc:"Connection states: new, established, related or invalid."`
	Counter          bool     `hpt:"counter" doc:"Count the packets that match."`
	Log              bool     `hpt:"log" doc:"Write up to ten matching packets a second to the kernel's log."`
}

// validate checks the rule. at is the prefix of its attribute names in errors. target may be nil.
func (r Rule) validate(at string, target Target) error {
	errs := []error{
		checkList(at+"source_cidrs", r.SourceCIDRs, parseCIDR),
		checkList(at+"destination_cidrs", r.DestinationCIDRs, parseCIDR),
		checkList(at+"source_ports", r.SourcePorts, parsePorts),
		checkList(at+"destination_ports", r.DestinationPorts, parsePorts),
		checkList(at+"states", r.States, parseState),
		r.checkAttachment(at+"input_attachment", r.InputAttachment, "output", target),
		r.checkAttachment(at+"output_attachment", r.OutputAttachment, "input", target),
	}
	if r.Protocol == "all" || r.Protocol == "icmp" {
		const cause = `ports need protocol = "tcp" or "udp"`
		if len(r.DestinationPorts) > 0 {
			errs = append(errs, step.Invalid(at+"destination_ports", cause))
		} else if len(r.SourcePorts) > 0 {
			errs = append(errs, step.Invalid(at+"source_ports", cause))
		}
	}
	return errors.Join(errs...)
}

func checkList[T any](attribute string, list []string, parse func(string) (T, error)) error {
	// A list that came out empty by mistake must not match everything.
	if list != nil && len(list) == 0 {
		return step.Invalid(attribute, "an empty list could mean everything or nothing; leave it out to match everything, or leave out the rule")
	}
	for _, entry := range list {
		if _, err := parse(entry); err != nil {
			return step.Invalid(attribute, err.Error())
		}
	}
	return nil
}

func (r Rule) checkAttachment(attribute, name, impossibleDirection string, target Target) error {
	switch {
	case name == "":
		return nil
	case r.Direction == impossibleDirection:
		return step.Invalid(attribute, fmt.Sprintf("a packet in direction %q has none, so the rule could never match", impossibleDirection))
	case target == nil:
		return nil
	case r.Direction == "forward" && target.Virtual():
		return step.Invalid(attribute, "a VM's taps cannot see both links of a forwarded packet; match source_cidrs and destination_cidrs instead")
	}
	node := target.Wiring()
	var names []string
	for _, link := range node.Links {
		names = append(names, link.Name)
	}
	if slices.Contains(names, name) {
		return nil
	}
	return step.Invalid(attribute, fmt.Sprintf("%s has no attachment %q; it has %s", node.Address, name, cmp.Or(strings.Join(names, ", "), "none")))
}

func parseCIDR(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	if ip, ipErr := netip.ParseAddr(text); ipErr == nil {
		prefix, err = netip.PrefixFrom(ip, ip.BitLen()), nil
	}
	switch {
	case err != nil:
		return prefix, fmt.Errorf("%q is not an IPv4 prefix such as 10.0.1.0/24", text)
	case !prefix.Addr().Is4():
		return prefix, fmt.Errorf("%s is IPv6; rules are for IPv4, and a firewall drops all IPv6", text)
	}
	return prefix.Masked(), nil
}

type portRange struct{ first, last uint16 }

func parsePorts(text string) (portRange, error) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseUint(from, 10, 16)
	last, lastErr := strconv.ParseUint(to, 10, 16)
	if firstErr != nil || lastErr != nil || last == 0 || first > last {
		return portRange{}, fmt.Errorf("%q is not a port from 1 to 65535, or a rising range such as 1000-2000", text)
	}
	return portRange{uint16(first), uint16(last)}, nil
}

// parseState returns the state's bit as conntrack numbers them.
func parseState(text string) (uint32, error) {
	i := slices.Index([]string{"invalid", "established", "related", "new"}, text)
	if i < 0 {
		return 0, fmt.Errorf("%q is not a state; use new, established, related or invalid", text)
	}
	return 1 << i, nil
}

// withLaterPackets follows each rule that accepts new connections with rules for the rest of
// those connections: one for the replies, and one for the same direction unless it has that.
func withLaterPackets(rules []Rule) (all []Rule) {
	opposite := map[string]string{"input": "output", "output": "input", "forward": "forward"}
	for _, r := range rules {
		all = append(all, r)
		if r.Verdict != "accept" || !slices.Contains(r.States, "new") {
			continue
		}
		later := r
		later.States, later.Counter, later.Log = []string{"established"}, false, false
		if !slices.Contains(r.States, "established") {
			all = append(all, later)
		}
		later.Direction = opposite[r.Direction]
		later.SourceCIDRs, later.DestinationCIDRs = r.DestinationCIDRs, r.SourceCIDRs
		later.SourcePorts, later.DestinationPorts = r.DestinationPorts, r.SourcePorts
		later.InputAttachment, later.OutputAttachment = r.OutputAttachment, r.InputAttachment
		all = append(all, later)
	}
	return all
}
