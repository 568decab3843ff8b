package wire_test

import (
	"io"
	"net"
	"net/netip"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wiretest"
)

func route(dst, via string) wire.Route {
	return wire.Route{Dst: netip.MustParsePrefix(dst), Via: netip.MustParseAddr(via)}
}

func TestLinksAndRoutesChangeInPlace(t *testing.T) {
	t.Parallel()
	h := wiretest.Enter(t)
	if h == nil {
		return
	}
	h.LikeDocker()
	left, right := isolated("left", "10.1.0.0/24"), isolated("right", "10.2.0.0/24")
	router := h.Member("router", wiretest.Link(left, "10.1.0.1"), wiretest.Link(right, "10.2.0.1"))
	a, b := h.Member("a", wiretest.Link(left, "10.1.0.2")), h.Member("b", wiretest.Link(right, "10.2.0.2"))
	a.Node.Links[0].Gateway = netip.MustParseAddr("10.1.0.1")
	b.Node.Routes = []wire.Route{route("10.1.0.0/24", "10.2.0.1")}
	router.Run("echo 1 >/proc/sys/net/ipv4/ip_forward") // as if inherited
	h.Settle(wiretest.Network(left), wiretest.Network(right), router, a, b)
	a.Serve(":80")
	b.Serve(":80")
	a.Blocked("tcp 10.2.0.2:80")
	router.Node.Forwards = true
	h.Settle(router)
	a.Reaches("tcp 10.2.0.2:80", "10.1.0.2")
	router.Node.NATFrom, router.Node.NATTo = "left", "right"
	h.Converge(router, "update; masquerading absent>as declared")
	a.Reaches("tcp 10.2.0.2:80", "10.2.0.1")
	b.Reaches("tcp 10.1.0.2:80", "10.2.0.2")

	port := h.Sh("ip -o link | grep 'hpt-agent a left' | grep -o 'hptv[a-z0-9]*'")
	for _, drift := range []string{
		"ip link del eth0", "ip link set eth0 down", "ip addr flush dev eth0", "ip route flush table main",
		"ip route replace default via 10.1.0.9", "ip link set eth0 down; ip link set eth0 name other",
	} {
		a.Run(drift)
		h.Settle(a)
		a.Reaches("tcp 10.2.0.2:80", "10.2.0.1")
	}
	h.Sh("ip link set $1 nomaster", port)
	h.Converge(a, "update; link left detached>left")

	b.Run("ip addr add 10.2.0.77/24 dev eth0; ip route add 10.9.0.0/24 via 10.2.0.1")
	index := b.Run("ip -o link show eth0 | cut -d: -f1")
	b.Node.Links[0] = wiretest.Link(right, "10.2.0.3")
	b.Node.Links[0].MAC = net.HardwareAddr{2, 0, 0, 0, 0, 1}
	b.Node.Routes = []wire.Route{route("10.1.0.0/25", "10.2.0.1")}
	h.Settle(b)
	b.Shows("ip -o link show eth0", index+": eth0")
	b.Shows("ip -o link show eth0", "02:00:00:00:00:01")
	b.Shows("echo =$(ip -4 -o addr show eth0 | awk '{print $4}' | sort)=", "=10.2.0.3/24 10.2.0.77/24=")
	b.Shows("echo =$(ip route | cut -d' ' -f1)=", "=10.1.0.0/25 10.2.0.0/24 10.9.0.0/24=")

	// The second link becomes the first; and a new container takes over from the old.
	router.Node.Links, router.Node.NATFrom = router.Node.Links[1:], ""
	h.Settle(router)
	router.Shows("echo =$(ip -4 -o addr | awk '{print $2, $4}')$(nft list tables)=", "=lo 127.0.0.1/8 eth0 10.2.0.1/24=")
	router.Place = wiretest.NewPlace(t)
	router.Run("ip link add eth0 type veth peer name theirs")
	h.Settle(router)
	router.Shows("ip -4 -o addr show eth1", "10.2.0.1/24")
	router.Reaches("tcp 10.2.0.3:80", "10.2.0.1")

	router.Place = h.Place
	h.Fails(router, "uses the host's network")
}

func TestPublishedPorts(t *testing.T) {
	t.Parallel()
	h := wiretest.Enter(t)
	if h == nil {
		return
	}
	outside, wan := h.Outside(), withNAT("wan", "10.1.0.0/24")
	h.LikeDocker()
	web, peer := h.Member("web", wiretest.Link(wan, "10.1.0.2")), h.Member("peer", wiretest.Link(wan, "10.1.0.3"))
	web.Node.Ports = []wire.Port{
		{Published: 8080, Target: 80},
		{Published: 8053, Target: 80, UDP: true, HostIP: netip.MustParseAddr("10.200.0.2")},
		{Published: 8081, Target: 80, HostIP: netip.MustParseAddr("127.0.0.1")},
	}
	h.Settle(wiretest.Network(wan), web, peer)
	web.Serve(":80")
	outside.Reaches("tcp 10.200.0.2:8080", "10.200.0.1")
	outside.Reaches("udp 10.200.0.2:8053", "10.200.0.1")
	outside.Refused("tcp 10.200.0.2:8081")
	h.Reaches("tcp 10.200.0.2:8080", "10.200.0.2")
	h.Reaches("tcp 127.0.0.1:8080", "10.1.0.1")
	h.Reaches("tcp 127.0.0.1:8081", "10.1.0.1")
	peer.Reaches("tcp 10.200.0.2:8080", "10.1.0.1")
	peer.Reaches("tcp 10.1.0.2:80", "10.1.0.3")

	h.Serve("127.0.0.1:22")
	const toLoopback = "ip link set lo down; ip addr flush dev lo; echo 1 >/proc/sys/net/ipv4/conf/eth0/route_localnet; ip route add 127.0.0.0/8 via "
	peer.Run(toLoopback + "10.1.0.1")
	outside.Run(toLoopback + "10.200.0.2")
	outside.Blocked("tcp 127.0.0.1:8081", "tcp 127.0.0.1:8080")
	peer.Blocked("tcp 127.0.0.1:22")
	h.Sh("nft flush ruleset")
	peer.Blocked("tcp 127.0.0.1:22")

	// A node whose gateway is not the host still answers.
	web.Node.Links[0].Gateway = netip.MustParseAddr("10.1.0.3")
	h.Settle(wiretest.Network(wan), web)
	outside.Reaches("tcp 10.200.0.2:8080", "10.1.0.1")

	peer.Node.Ports = []wire.Port{{Published: 22, Target: 22}}
	h.Fails(peer, "a program on the host listens on 0.0.0.0:22")
	peer.Node.Ports[0].HostIP = netip.MustParseAddr("10.200.0.1")
	h.Fails(peer, "10.200.0.1 is not an address of the host")
	h.Settle(nodeGone("web"))
	outside.Refused("tcp 10.200.0.2:8080")
}

func TestGuestIsDialledWithoutAHostAddress(t *testing.T) {
	t.Parallel()
	h := wiretest.Enter(t)
	if h == nil {
		return
	}
	h.LikeDocker()
	lan := isolated("lan", "10.1.0.0/29")
	h.Settle(wiretest.Network(lan))
	vm, later := h.Boot("vm", wiretest.Link(lan, "10.1.0.2")), wire.Node{Links: []wire.Link{wiretest.Link(lan, "10.1.0.6")}}
	h.Declared = later.Addresses
	if _, err := wire.Dial(t.Context(), h.Host.Host, vm.Node.Links[0], 22); err == nil {
		t.Error("dialled a closed port")
	}
	vm.Serve(":22")
	var open []net.Conn
	for _, want := range []string{"10.1.0.5", "10.1.0.4"} {
		conn, err := wire.Dial(t.Context(), h.Host.Host, vm.Node.Links[0], 22)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(conn); string(got) != want {
			t.Errorf("the guest saw %q (%v), want %s", got, err, want)
		}
		open = append(open, conn)
	}
	for _, conn := range open {
		conn.Close()
	}
	h.Expect("ip link | grep -c hptd || true", "0")

	if h.Sh("awk '{print $3}' /proc/self/uid_map") != "1" { // there are other users than root
		h.Settle(wiretest.Step(func(host *step.Host) (wire.Plan, error) { return wire.CheckTaps(host, vm.Node, 1234) }))
		h.Shows("ip -d link", "persist on user 1234")
	}
	h.Settle(nodeGone("vm"), networkGone("lan"))
	h.Expect("ip link | grep -c hpt || true", "0")
}
