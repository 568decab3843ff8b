package network

import (
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wiretest"
	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

func declare(name, cidr string, nat bool) *Network {
	return &Network{Self: step.Self{Address: "sysbox_network." + name}, CIDR: cidr, NAT: nat}
}

func TestBadNetworksAreRefused(t *testing.T) {
	h := steptest.NewHost(t)
	for _, cidr := range []string{"10.0.0.0", "fd00::/64", "10.0.0.1/24", "127.1.0.0/24", "0.0.0.0/0", "10.0.0.0/31"} {
		h.Refuses(declare("a", cidr, true), "cidr")
	}
	apart := []step.Step{declare("a", "10.0.0.0/16", true), declare("b", "10.0.0.0/24", false), declare("c", step.Unknown, true)}
	if err := refuseOverlaps(apart); err != nil {
		t.Error(err)
	}
	err := refuseOverlaps(append(apart, declare("d", "10.0.1.0/24", true)))
	if err == nil || !strings.Contains(err.Error(), "10.0.1.0/24 overlaps 10.0.0.0/16 of sysbox_network.a") {
		t.Errorf("got %v, want the overlap named", err)
	}
}

func TestNetworkIsKeptFoundAndRemoved(t *testing.T) {
	t.Parallel()
	h := wiretest.Enter(t)
	if h == nil {
		return
	}
	n := declare("lan", "10.1.0.0/24", true)
	bridge := wire.BridgeName(h.Host.Host, n.Address)
	h.Converge(n, "create; bridge absent>"+bridge+" for 10.1.0.0/24")
	n.CIDR, n.Ignored = "10.2.0.0/24", []string{"cidr"}
	h.Converge(n, "")
	n.Ignored = nil
	h.Settle(n)
	h.Expect("ip -o addr show $1 | awk '{print $4}'", "10.2.0.1/24", bridge)

	h.Sh("ip link add br0 address 02:00:00:00:00:01 up type bridge; ip addr add 10.3.0.9/24 dev br0")
	h.Serve(":80")
	for _, c := range []struct{ name, bridge, cidr, gateway, ip string }{
		{"lan", bridge, "10.2.0.0/24", "10.2.0.1", "10.2.0.2"},
		{"br0", "br0", "10.3.0.0/24", "10.3.0.9", "10.3.0.2"},
	} {
		found := &Existing{Self: step.Self{Address: "data." + c.name}, Name: c.name}
		if err := found.Read(t.Context()); err != nil || found.Bridge != c.bridge || found.CIDR != c.cidr || found.Gateway != c.gateway {
			t.Fatalf("got %+v and error %v, want %+v", found, err, c)
		}
		node := h.Member("node", wiretest.Link(found.Wire(), c.ip))
		h.Settle(node)
		node.Reaches("tcp "+c.gateway+":80", c.ip)
	}

	h.Converge(h.Orphan(Kind(), n, false), "remove; bridge "+bridge+">absent; rules present>absent")
	h.Expect("ip -o link show type bridge | cut -d' ' -f2", "br0:")
}
