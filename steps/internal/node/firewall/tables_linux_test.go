package firewall

import (
	"context"
	"fmt"
	"net/netip"
	"strconv"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wiretest"
)

// A target is a member whose note is the path of its namespace.
type target struct {
	step.Self
	*wiretest.Member
	guard *Firewall
}

func (t *target) Note(*step.Host) string { return t.Path }

func (t *target) SetFirewall(f *Firewall) { t.guard = f }

func kind() *step.Kind {
	return Kind(func(_ context.Context, _ *step.Host, note string) (string, error) { return note, nil },
		func(*step.Host, string, *Policy) error { return nil })
}

func attach(member *wiretest.Member, rules ...Rule) *Firewall {
	f := kind().New().(*Firewall)
	f.Address, f.Family, f.Rules = "firewall."+member.Node.Address, "ipv4", rules
	f.DefaultInput, f.DefaultOutput, f.DefaultForward = "drop", "drop", "drop"
	f.AttachTo = step.Reference{Address: member.Node.Address, Target: &target{Member: member}}
	return f
}

func network(address, cidr string) wire.Network {
	return wire.Network{Address: address, CIDR: netip.MustParsePrefix(cidr)}
}

func answers(direction string) Rule {
	return Rule{Name: "answers " + direction, Direction: direction, Verdict: "accept", States: []string{"established", "related"}}
}

func TestPolicyOfAContainer(t *testing.T) {
	t.Parallel()
	h := wiretest.Enter(t)
	if h == nil {
		return
	}
	lan := network("lan", "10.1.0.0/24")
	web := h.Member("web", wiretest.Link(lan, "10.1.0.1"))
	a, b := h.Member("a", wiretest.Link(lan, "10.1.0.2")), h.Member("b", wiretest.Link(lan, "10.1.0.3"))
	f := attach(web, answers("input"), answers("output"),
		Rule{Name: "shut", Direction: "input", Verdict: "reject", Protocol: "tcp", DestinationPorts: []string{"1001"}},
		Rule{Name: "web", Direction: "input", Verdict: "accept", Protocol: "tcp", InputAttachment: "lan", Counter: true, Log: true,
			SourceCIDRs: []string{"10.9.0.0/16", "10.1.0.2", "10.1.0.2/32"}, DestinationPorts: []string{"80", "1000-2000"}},
		Rule{Name: "no udp", Direction: "input", Verdict: "reject", Protocol: "udp", SourcePorts: []string{"1024-65535"}},
	)
	h.Settle(wiretest.Network(lan))
	if err := f.Install(t.Context(), h.Host.Host, web.Path); err != nil {
		t.Fatal(err)
	}
	h.Settle(web, a, b)
	web.Serve(":80", ":81", ":1001", ":2000")
	a.Serve(":80")
	for range 30 { // more than the log's limit
		a.Reaches("tcp 10.1.0.1:80", "10.1.0.2")
	}
	web.Shows("nft list ruleset", "counter packets 30 ")
	a.Reaches("tcp 10.1.0.1:2000", "10.1.0.2")
	a.Refused("tcp 10.1.0.1:1001")
	a.Refused("udp 10.1.0.1:80")
	a.Blocked("tcp 10.1.0.1:81")
	b.Blocked("tcp 10.1.0.1:80")
	web.Blocked("tcp 10.1.0.2:80", "tcp 127.0.0.1:80")
	h.Converge(f, "")

	table := "inet " + wire.TableName(h.Host.Host, f.Address)
	handle := "$(nft -a list chain " + table + " input | awk '/shut/ {print $NF}')"
	for _, drift := range []string{
		"nft flush ruleset",
		"nft flush chain " + table + " input",
		"nft insert rule " + table + " input accept",
		"nft add chain " + table + " extra",
		"nft add chain " + table + " input '{ policy accept; }'",
		"nft add table " + table + " '{ flags dormant; }'",
		"nft replace rule " + table + " input handle " + handle + ` tcp dport 1002 reject with tcp reset comment \"shut\"`,
	} {
		web.Run(drift)
		h.Settle(f)
	}
	web.Run("nft list ruleset | nft -c -f -")
	a.Refused("tcp 10.1.0.1:1001")

	// IPv6 is no way around a rule, even where the default is accept.
	web.Run("ip addr add fd01::1/64 dev eth0 nodad")
	a.Run("ip addr add fd01::2/64 dev eth0 nodad")
	f.DefaultInput, f.DefaultOutput = "accept", "accept"
	h.Converge(f, "update; rules different>as declared")
	b.Reaches("tcp 10.1.0.1:81", "10.1.0.3")
	web.Reaches("tcp [::1]:81", "::1")
	a.Blocked("tcp [fd01::1]:81")

	if err := f.Prepare(t.Context(), h.Host.Host, h.Memo); err != nil {
		t.Fatal(err)
	}
	f.AttachTo = attach(b).AttachTo
	h.Converge(f, "update; rules absent>as declared; attach_to web>b")
	a.Reaches("tcp [fd01::1]:81", "fd01::2")
	b.Run("nft add table ip theirs")
	h.Converge(h.Orphan(kind(), f, true), "remove; rules present>absent; attach_to b>none")
	b.Shows("echo =$(nft list tables)=", "=table ip theirs=")
}

func TestPolicyOfARouter(t *testing.T) {
	t.Parallel()
	h := wiretest.Enter(t)
	if h == nil {
		return
	}
	h.LikeDocker()
	lan, dmz := network("lan", "10.1.0.0/24"), network("dmz", "10.2.0.0/24")
	router := h.Member("router", wiretest.Link(lan, "10.1.0.1"), wiretest.Link(dmz, "10.2.0.1"))
	a, b := h.Member("a", wiretest.Link(lan, "10.1.0.2")), h.Member("b", wiretest.Link(dmz, "10.2.0.2"))
	router.Node.Forwards = true
	a.Node.Links[0].Gateway, b.Node.Links[0].Gateway = netip.MustParseAddr("10.1.0.1"), netip.MustParseAddr("10.2.0.1")
	many := []string{"10.2.0.2"}
	for i := range 3000 {
		many = append(many, fmt.Sprintf("10.9.%d.%d", i/256, i%256))
	}
	f := attach(router, answers("forward"),
		Rule{Name: "out", Direction: "forward", Verdict: "accept", InputAttachment: "lan", OutputAttachment: "dmz", DestinationCIDRs: many})
	h.Settle(wiretest.Network(lan), wiretest.Network(dmz), router, a, b, f)
	a.Serve(":80")
	b.Serve(":80")
	a.Reaches("udp 10.2.0.2:80", "10.1.0.2")
	b.Blocked("tcp 10.1.0.2:80")
}

func BenchmarkUnchangedWiringOf20Nodes(b *testing.B) {
	h := wiretest.Enter(b)
	if h == nil {
		b.SkipNow() // the figure is in the log
	}
	wan := network("wan", "10.1.0.0/24")
	wan.NAT = true
	steps := []step.Step{wiretest.Network(wan)}
	for i := range 20 {
		node := h.Member("node"+strconv.Itoa(i), wiretest.Link(wan, "10.1.0."+strconv.Itoa(i+2)))
		node.Node.Ports = []wire.Port{{Published: uint16(8000 + i), Target: 80}}
		steps = append(steps, node, attach(node, answers("input"), answers("output")))
	}
	h.Settle(steps...)
	for b.Loop() {
		for _, s := range steps {
			if change, err := s.Check(b.Context(), h.Host.Host, h.Turn(s)); err != nil || change.Action != "" {
				b.Fatal(change.Diffs, err)
			}
		}
		h.InvalidateCache()
	}
}

func TestARuleForNewConnectionsAdmitsTheirLaterPackets(t *testing.T) {
	t.Parallel()
	h := wiretest.Enter(t)
	if h == nil {
		return
	}
	lan := network("lan", "10.1.0.0/24")
	web := h.Member("web", wiretest.Link(lan, "10.1.0.1"))
	a, b := h.Member("a", wiretest.Link(lan, "10.1.0.2")), h.Member("b", wiretest.Link(lan, "10.1.0.3"))
	h.Settle(wiretest.Network(lan), web, a, b, attach(web,
		Rule{Name: "web", Direction: "input", Verdict: "accept", Protocol: "tcp", InputAttachment: "lan", States: []string{"new"},
			SourceCIDRs: []string{"10.1.0.2"}, DestinationPorts: []string{"80"}},
		Rule{Name: "dns", Direction: "output", Verdict: "accept", Protocol: "udp", States: []string{"new"}, DestinationPorts: []string{"53"}},
		Rule{Name: "rest", Direction: "input", Verdict: "drop"}))
	web.Serve(":80", ":81")
	a.Serve(":53", ":80")
	a.Reaches("tcp 10.1.0.1:80", "10.1.0.2")
	web.Reaches("udp 10.1.0.2:53", "10.1.0.1")
	a.Blocked("tcp 10.1.0.1:81")
	b.Blocked("tcp 10.1.0.1:80")
	web.Blocked("tcp 10.1.0.2:80")
}
