package node

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/network"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
)

func nodesOn(cidr string, ips map[string]string, names ...string) (members []*Node) {
	lan := &network.Network{Self: step.Self{Address: "sysbox_network.lan"}, CIDR: cidr}
	for _, name := range names {
		link := Link{Name: "lan", Network: step.Reference{Address: lan.Address, Target: lan}, IP: ips[name]}
		members = append(members, &Node{Self: step.Self{Address: name}, Links: []Link{link}})
	}
	return members
}

func TestAssignedAddressesStayAsNodesComeAndGo(t *testing.T) {
	var applied []wire.Node
	had := map[string]netip.Prefix{}
	// A /29 has room for four, so the searches collide.
	for _, names := range [][]string{{"c"}, {"b", "c"}, {"a", "b", "c", "d"}, {"d", "a"}, {"e", "d", "f", "a"}} {
		members := nodesOn("10.0.0.0/29", nil, names...)
		assigned, err := assign(members, applied)
		if err != nil {
			t.Fatal(err)
		}
		applied = nil
		seen := map[netip.Prefix]bool{}
		for _, m := range members {
			m = m.with(assigned)
			ip := m.Wiring().Links[0].IP
			if last := ip.Addr().As4()[3]; seen[ip] || last < 2 || last > 5 || cmp.Or(had[m.Address], ip) != ip {
				t.Fatalf("among %q, %s got %s after %s", names, m.Address, ip, had[m.Address])
			}
			seen[ip], had[m.Address], applied = true, ip, append(applied, m.Wiring())
		}
	}
	if _, err := assign(nodesOn("10.0.0.0/29", nil, "e", "d", "f", "a", "g"), applied); err == nil || !strings.Contains(err.Error(), "none left") {
		t.Errorf("a full network gave %v", err)
	}
	members := nodesOn("10.0.0.0/29", map[string]string{"g": had["a"].String()}, "a", "g")
	if assigned, err := assign(members, applied[3:]); err != nil || members[0].with(assigned).Wiring().Links[0].IP == had["a"] {
		t.Errorf("a kept the address that g declares: %v", err)
	}
}

func TestNamesThatAreAmbiguousDoNotResolve(t *testing.T) {
	names := []string{"sysbox_node.app", "sysbox_node.cache", "sysbox_node.my_db", "module.a.sysbox_node.web", "module.b.sysbox_node.web"}
	ips := map[string]string{}
	for i, name := range names {
		ips[name] = fmt.Sprintf("10.0.0.%d/24", i+2)
	}
	members := nodesOn("10.0.0.0/24", ips, names...)
	members[0].members, members[2].Links[0].Aliases = members, []string{"cache"}
	if got := fmt.Sprint(members[0].hosts(members[0].Wiring())); got != "[{10.0.0.2 [app]} {10.0.0.4 [cache]} {10.0.0.4 [my-db]}]" {
		t.Errorf("got %s", got)
	}
}
