package wire_test

import (
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wiretest"
)

func isolated(address, cidr string) wire.Network {
	return wire.Network{Address: address, CIDR: netip.MustParsePrefix(cidr)}
}

func withNAT(address, cidr string) wire.Network {
	return wire.Network{Address: address, CIDR: netip.MustParsePrefix(cidr), NAT: true}
}

func networkGone(address string) wiretest.Step {
	return func(host *step.Host) (wire.Plan, error) { return wire.CheckNetworkRemoved(host, address) }
}

func nodeGone(address string) wiretest.Step {
	return func(host *step.Host) (wire.Plan, error) { return wire.CheckRemoved(host, address) }
}

func TestIsolatedMembersReachOnlyEachOther(t *testing.T) {
	t.Parallel()
	h := wiretest.Enter(t)
	if h == nil {
		return
	}
	outside, lan := h.Outside(), isolated("lan", "10.1.0.0/24")
	h.LikeDocker()
	h.Sh("iptables-nft -t nat -A POSTROUTING -j MASQUERADE; iptables-nft -t nat -A PREROUTING -p tcp --dport 80 -j REDIRECT --to 81")
	a, b := h.Member("a", wiretest.Link(lan, "10.1.0.1")), h.Member("b", wiretest.Link(lan, "10.1.0.2"))
	h.Misses(a, "the bridge of lan")
	h.Settle(wiretest.Network(lan), a, b)
	b.Serve(":80")
	h.Serve(":80")
	outside.Serve(":80")
	a.Reaches("tcp 10.1.0.2:80", "10.1.0.1")
	h.Expect("ip -o addr | grep -c hpt || true", "0")

	// Not by ARP for another address of the host, nor by knowing the bridge's MAC.
	mac := wire.BridgeMAC(h.Host.Host, lan).String()
	a.Run("ip route add 10.200.0.0/24 dev eth0")
	b.Run("ip neigh add 10.1.0.9 lladdr " + mac + " dev eth0; ip route add default via 10.1.0.9")
	const delivered = "awk '/^Ip:/ && n++ { print $7, $10 }' /proc/net/snmp" // forwarded, and passed up
	before := h.Sh(delivered)
	for _, drift := range []string{"true", "nft flush ruleset"} {
		h.Sh(drift)
		a.Blocked("tcp 10.200.0.2:80")
		b.Blocked("udp 10.200.0.2:80", "udp 10.200.0.1:80")
		h.Expect(delivered, before)
		if neighbours := a.Run("ip neigh"); strings.Contains(neighbours, mac) {
			t.Errorf("after %s, the host answered ARP: %s", drift, neighbours)
		}
	}

	h.LikeDocker() // the engine restarts
	h.Converge(wiretest.Network(lan), "update; rules absent>as declared; rules in DOCKER-USER different>as declared")
	a.Reaches("udp 10.1.0.2:80", "10.1.0.1")
	h.Sh("ip link del " + wire.BridgeName(h.Host.Host, "lan"))
	h.Settle(wiretest.Network(lan), a, b)
	a.Reaches("tcp 10.1.0.2:80", "10.1.0.1")

	h.Fails(networkGone("lan"), "is still attached")
	h.StateDir = "/another"
	h.Converge(nodeGone("a"), "")
	h.Converge(networkGone("lan"), "")
	h.StateDir = "/var/lib/hpt-agent"
	h.Settle(nodeGone("a"), nodeGone("b"), networkGone("lan"))
	h.Expect("(ip link; nft list ruleset) 2>&1 | grep -c hpt || true", "0")
	h.Expect("iptables-nft -S DOCKER-USER", "-N DOCKER-USER\n-A DOCKER-USER -j RETURN")
}

func TestNATDoesNotMakeTheHostARouter(t *testing.T) {
	t.Parallel()
	h := wiretest.Enter(t)
	if h == nil {
		return
	}
	outside, office := h.Outside(), wiretest.NewPlace(t)
	h.Sh("ip link add office type veth peer name eth0 netns $1; ip addr add 10.201.0.2/24 dev office; ip link set office up", office.Path)
	office.Run("ip addr add 10.201.0.1/24 dev eth0; ip link set eth0 up; ip route add default via 10.201.0.2")
	outside.Run("ip route add default via 10.200.0.2")
	one, two := withNAT("one", "10.1.0.0/24"), withNAT("two", "10.2.0.0/24")
	a, b := h.Member("a", wiretest.Link(one, "10.1.0.2")), h.Member("b", wiretest.Link(two, "10.2.0.2"))
	h.Settle(wiretest.Network(one), wiretest.Network(two), a, b)
	h.Converge(wiretest.Network(one), "")
	for _, place := range []*wiretest.Place{outside, office, b.Place} {
		place.Serve(":80")
	}
	a.Reaches("tcp 10.200.0.1:80", "10.200.0.2")
	a.Reaches("udp 10.201.0.1:80", "10.201.0.2")
	h.Reaches("tcp 10.2.0.2:80", "10.2.0.1")
	a.Blocked("tcp 10.2.0.2:80")
	outside.Blocked("tcp 10.2.0.2:80", "tcp 10.201.0.1:80")

	h.Settle(nodeGone("a"), networkGone("one"))
	b.Reaches("tcp 10.200.0.1:80", "10.200.0.2")
	outside.Blocked("tcp 10.201.0.1:80")
	h.Settle(wiretest.Network(isolated("two", "10.2.0.0/24")))
	h.Expect("cd /proc/sys/net/ipv4; cat ip_forward conf/uplink/forwarding conf/office/forwarding | xargs", "0 0 0")

	// Once the administrator makes the host a router, it is one.
	h.Settle(wiretest.Network(two))
	h.Sh("echo 1 >/proc/sys/net/ipv4/ip_forward")
	h.Settle(wiretest.Network(two))
	outside.Reaches("tcp 10.201.0.1:80", "10.200.0.1")

	h.Fails(wiretest.Network(withNAT("three", "10.200.0.128/25")), "overlaps its route to 10.200.0.0/24 on uplink")
	h.Settle(wiretest.Network(withNAT("renamed", "10.2.0.0/24")))
	h.Expect("ip -o addr | grep -c 10.2.0.1", "1")
}

func TestOtherFirewallsAreRespected(t *testing.T) {
	t.Parallel()
	testhost.Need(t, "iptables-legacy")
	if os.Getuid() != 0 {
		testhost.Skip(t, "only root can list the tables of iptables-legacy")
	}
	h := wiretest.Enter(t)
	if h == nil {
		return
	}
	outside, wan := h.Outside(), withNAT("wan", "10.1.0.0/24")
	h.Sh(`export XTABLES_LOCKFILE=lock; iptables-legacy -A INPUT -p tcp --dport 1 -j DROP; iptables-legacy -P FORWARD DROP`)
	h.Fails(wiretest.Network(wan), "iptables-legacy -I FORWARD -i hptb+ -j ACCEPT")
	h.Sh("export XTABLES_LOCKFILE=lock; iptables-legacy -I FORWARD -i hptb+ -j ACCEPT; iptables-legacy -I FORWARD -o hptb+ -j ACCEPT")

	h.LikeDocker()
	h.Sh("iptables-nft -I DOCKER-USER -p tcp --dport 81 -j DROP")
	container := wiretest.NewPlace(t)
	h.Sh("ip link add docker0 type veth peer name eth0 netns $1; ip addr add 10.17.0.1/24 dev docker0; ip link set docker0 up", container.Path)
	container.Run("ip addr add 10.17.0.2/24 dev eth0; ip link set eth0 up; ip route add default via 10.17.0.1")
	container.Serve(":80")
	outside.Serve(":80", ":81")
	a := h.Member("a", wiretest.Link(wan, "10.1.0.2"))
	h.Settle(wiretest.Network(wan), a)
	a.Reaches("tcp 10.200.0.1:80", "10.200.0.2")
	a.Blocked("tcp 10.200.0.1:81", "tcp 10.17.0.2:80")

	h.Sh("iptables-nft-save | iptables-nft-restore")
	h.Settle(wiretest.Network(wan))
	h.Expect("iptables-nft -S DOCKER-USER 2>&1 | grep -c hptb", "3")

	h.Sh("nft 'add table inet mine; add chain inet mine through { type filter hook forward priority 0; policy drop; }'")
	h.Converge(wiretest.Network(wan), "")
	h.Warned("chain through of table mine drops forwarded packets")
}
