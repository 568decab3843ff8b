package firewall

import (
	"io"
	"os/exec"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wiretest"
)

func TestPolicyAtATap(t *testing.T) {
	t.Parallel()
	h := wiretest.Enter(t)
	if h == nil {
		return
	}
	outside, wan := h.Outside(), network("wan", "10.1.0.0/24")
	wan.NAT = true
	h.LikeDocker()
	peer := h.Member("peer", wiretest.Link(wan, "10.1.0.3"))
	h.Settle(wiretest.Network(wan), peer)
	vm := h.Boot("vm", wiretest.Link(wan, "10.1.0.2"))
	vm.Run("ip addr add fd01::2/64 dev eth0 nodad")
	peer.Run("ip addr add fd01::3/64 dev eth0 nodad")
	vm.Serve(":22", ":80")
	outside.Serve(":80")
	peer.Reaches("tcp [fd01::2]:80", "fd01::3")

	f := attach(vm,
		Rule{Name: "in", Direction: "input", Verdict: "accept", Protocol: "tcp", InputAttachment: "wan", DestinationPorts: []string{"80", "443"}},
		Rule{Name: "out", Direction: "output", Verdict: "accept", Protocol: "tcp", OutputAttachment: "wan", SourcePorts: []string{"80"}})
	h.Settle(f)
	peer.Reaches("tcp 10.1.0.2:80", "10.1.0.3")
	h.Reaches("tcp 10.1.0.2:80", "10.1.0.1")
	peer.Blocked("tcp 10.1.0.2:22", "tcp [fd01::2]:80")
	h.Blocked("tcp 10.1.0.2:22")
	vm.Blocked("tcp 10.200.0.1:80")

	conn, err := wire.Dial(t.Context(), h.Host.Host, vm.Node.Links[0], 22)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(conn); string(got) != "10.1.0.254" {
		t.Errorf("the agent's own call: got %q and error %v", got, err)
	}
	conn.Close()

	// A neighbour with such a caller's hardware address gets no such pass.
	peer.Run("ip link set eth0 address " + append(wire.DialMACPrefix(), 0, 1).String())
	peer.Blocked("tcp 10.1.0.2:22")
	h.Settle(peer)

	// An address that the VM does not declare counts as forwarded.
	vm.Run("ip addr add 10.1.0.9/24 dev eth0")
	peer.Blocked("tcp 10.1.0.9:80")
	f.DefaultForward = "accept"
	h.Settle(f)
	peer.Reaches("tcp 10.1.0.9:80", "10.1.0.3")

	// A link was renamed, and the run ended before its old tap was removed.
	f.Rules, vm.Node.Links[0].Name = nil, "renamed"
	h.Settle(f)
	peer.Blocked("tcp 10.1.0.2:22")

	h.Settle(h.Orphan(kind(), f, true))
	vm.Reaches("tcp 10.200.0.1:80", "10.200.0.2")
}

// Not every build machine's kernel can track or reject bridged frames. Debian's can.
func TestStatesAndRejectAtATap(t *testing.T) {
	t.Parallel()
	if !testhost.Enter(t, testhost.Systemd) {
		return
	}
	if output, err := exec.CommandContext(t.Context(), "modprobe", "-a", "br_netfilter", "tun").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	h := wiretest.Enter(t)
	if h == nil {
		return
	}
	outside, wan := h.Outside(), network("wan", "10.1.0.0/24")
	wan.NAT = true
	h.LikeDocker()
	h.Sh("iptables-nft -t nat -A POSTROUTING -j MASQUERADE")
	peer := h.Member("peer", wiretest.Link(wan, "10.1.0.3"))
	h.Settle(wiretest.Network(wan), peer)
	vm := h.Boot("vm", wiretest.Link(wan, "10.1.0.2"))
	f := attach(vm, answers("input"), answers("output"),
		Rule{Name: "in", Direction: "input", Verdict: "accept", Protocol: "tcp", DestinationPorts: []string{"80"}, States: []string{"new"}},
		Rule{Name: "refusals", Direction: "input", Verdict: "accept", Protocol: "icmp"},
		Rule{Name: "shut", Direction: "input", Verdict: "reject", Protocol: "tcp", DestinationPorts: []string{"81"}},
		Rule{Name: "out", Direction: "output", Verdict: "accept", Protocol: "tcp", DestinationPorts: []string{"80"}})
	f.DefaultOutput = "reject"
	h.Settle(f)
	vm.Serve(":22", ":80", ":81")
	peer.Serve(":80", ":81")
	outside.Serve(":80")
	peer.Reaches("tcp 10.1.0.2:80", "10.1.0.3")
	h.Reaches("tcp 10.1.0.2:80", "10.1.0.1")
	vm.Reaches("tcp 10.1.0.3:80", "10.1.0.2")
	vm.Reaches("tcp 10.200.0.1:80", "10.200.0.2")
	peer.Blocked("tcp 10.1.0.2:22")
	peer.Refused("tcp 10.1.0.2:81")
	vm.Refused("udp 10.1.0.3:81")
}
