package facts

import (
	"net"
	"net/netip"
	"slices"
	"testing"
)

func TestFQDN(t *testing.T) {
	dotted := hostWith("etc/hosts", "10.0.0.1 web1.hosts.example web1")
	dotted.name = "web1.kernel.example"
	for want, h := range map[string]host{
		"web1.kernel.example|web1|kernel.example": dotted,
		"web1.hosts.example|web1|hosts.example": hostWith("etc/resolv.conf", "domain other.example", "etc/hosts",
			"# 10.0.0.1 web1.old.example\n127.0.0.1 localhost.localdomain web1\n10.0.0.2 web10.example\n127.0.1.1\tweb1.hosts.example web1"),
		"web1.a.example|web1|a.example": hostWith("etc/hosts", "127.0.1.1 web1", "etc/resolv.conf", "search a.example. b.example"),
		"web1.d.example|web1|d.example": hostWith("etc/resolv.conf", "search a.example\ndomain d.example"),
		"web1|web1|-":                   hostWith("etc/resolv.conf", "search ."),
	} {
		if got := show(h.networking(nil, ""), "fqdn hostname domain"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPrimaryInterface(t *testing.T) {
	at := netip.MustParsePrefix
	links := []link{
		{net.Interface{Name: "lo"}, []netip.Prefix{at("127.0.0.1/8")}},
		{net.Interface{Name: "br0"}, []netip.Prefix{at("172.17.0.1/16")}},
		{
			net.Interface{Name: "eth0", MTU: 9000, HardwareAddr: net.HardwareAddr{2, 0, 0, 0, 0, 1}},
			[]netip.Prefix{at("169.254.1.1/16"), at("10.1.2.3/23"), at("10.9.9.9/32"), at("fe80::1/64"), at("2001:db8::5/64")},
		},
	}
	const eth0 = "eth0|10.1.2.3|255.255.254.0|10.1.2.0|2001:db8::5|global|02:00:00:00:00:01|9000"
	for _, c := range []struct {
		host host
		want string
	}{
		{hostWith("proc/net/route", "br0 00000000 0 0 0 0 0 00000080\neth0 00000000 0 0 0 0 0 00000000"), eth0},
		{hostWith("proc/net/ipv6_route", "0 00 0 00 0 0 0 0 0 lo\n0 00 0 00 0 0 0 0 0 eth0"), eth0},
		{hostWith(), "br0|172.17.0.1|255.255.0.0|172.17.0.0|-|-|-|0"},
	} {
		if got := show(c.host.networking(links, c.host.defaultRoute()), "primary ip netmask network ip6 scope6 mac mtu"); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestLinksAgreeWithTheStandardLibrary(t *testing.T) {
	links, err := readLinks()
	if err != nil || len(links) == 0 {
		t.Fatal(links, err)
	}
	loopback, err := net.InterfaceByName("lo")
	if err != nil {
		t.Fatal(err)
	}
	if got := links[0]; got.Name != "lo" || got.MTU != loopback.MTU || got.HardwareAddr != nil {
		t.Errorf("got %v, want %v", got, loopback)
	}
	addresses, err := loopback.Addrs()
	if err != nil || !slices.EqualFunc(addresses, links[0].addresses, func(a net.Addr, b netip.Prefix) bool { return a.String() == b.String() }) {
		t.Errorf("got %v, want %v, %v", links[0].addresses, addresses, err)
	}
}
