package firewall

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/hpt-agent/hpt-agent/steps/internal/node/wiretest"
)

// These tests load rulesets into a network namespace of their own, and write no file.

func loadInto(t testing.TB, h *wiretest.Host, r rules) {
	t.Helper()
	if err := load(t.Context(), h.Host.Host, h.Memo, r.ruleset()); err != nil {
		t.Fatal(err)
	}
}

func TestRealPacketsMeetTheNarrowestRule(t *testing.T) {
	h := wiretest.Enter(t)
	if h == nil {
		return
	}
	outside := h.Outside()
	h.Sh("ip addr add fd00::2/64 dev uplink nodad")
	outside.Run("ip addr add fd00::1/64 dev eth0 nodad")
	h.Serve(":1001", ":1002", ":1003", ":1004", ":1005", ":1006")
	outside.Serve(":2001", ":2002")
	r := rulesOf("default=drop", "port=1001-1003", "drop port=1002 from=10.200.0.0/24", "reject port=1003", "port=1003 from=fd00::1",
		"port=1004 protocol=udp on=up*", "port=1005 on=other", "out drop port=2002 to=10.200.0.1")
	r["named"] = &Firewall{Name: "x\" drop\n}; flush ruleset #$(id) %s \\", Verdict: "accept", Protocol: []string{"gre", "icmp"}}
	h.Sh("nft add table inet others")
	loadInto(t, h, r)
	h.Sh("nft list table inet others")

	// IPv6 has no neighbours yet, so these also need discovery to pass.
	outside.Reaches("tcp [fd00::2]:1001", "fd00::1")
	outside.Reaches("tcp 10.200.0.2:1001", "10.200.0.1")
	outside.Reaches("tcp [fd00::2]:1002", "fd00::1")
	outside.Reaches("tcp [fd00::2]:1003", "fd00::1")
	outside.Reaches("udp 10.200.0.2:1004", "10.200.0.1")
	outside.Refused("tcp 10.200.0.2:1003")
	outside.Blocked("tcp 10.200.0.2:1002", "udp 10.200.0.2:1001", "tcp 10.200.0.2:1005", "tcp 10.200.0.2:1006", "tcp [fd00::2]:1006", "udp [fd00::2]:1006")
	h.Reaches("tcp 127.0.0.1:1006", "127.0.0.1")
	h.Reaches("udp 10.200.0.1:2001", "10.200.0.2")
	h.Reaches("tcp [fd00::1]:2002", "fd00::2")
	h.Blocked("tcp 10.200.0.1:2002")

	loadInto(t, h, rulesOf("default=reject"))
	outside.Refused("tcp [fd00::2]:1001")
	loadInto(t, h, rules{})
	h.Expect("nft list tables", "table inet others")
}

func TestNodesAndTheirPublishedPortsWorkUnderADropPolicy(t *testing.T) {
	h := wiretest.Enter(t)
	if h == nil {
		return
	}
	outside, inside := h.Outside(), wiretest.NewPlace(t)
	h.Sh(`ip link add hptbridge type veth peer name eth0 netns $1; ip addr add 10.9.0.1/24 dev hptbridge; ip link set hptbridge up
		echo 1 >/proc/sys/net/ipv4/ip_forward; iptables-nft -t nat -A PREROUTING -p tcp --dport 8080:8081 -j DNAT --to 10.9.0.2:80`, inside.Path)
	inside.Run("ip addr add 10.9.0.2/24 dev eth0; ip link set eth0 up; ip route add default via 10.9.0.1")
	inside.Serve(":80")
	outside.Serve(":80")
	loadInto(t, h, rulesOf("default=drop", "drop port=8081", "drop port=80"))
	outside.Reaches("tcp 10.200.0.2:8080", "10.200.0.1")
	outside.Blocked("tcp 10.200.0.2:8081")
	h.Reaches("tcp 10.9.0.2:80", "10.9.0.1")
	outside.Run("ip route add 10.9.0.0/24 via 10.200.0.2")
	inside.Reaches("tcp 10.200.0.1:80", "10.9.0.2")
}

func TestEveryEditOfTheTableIsNoticed(t *testing.T) {
	h := wiretest.Enter(t)
	if h == nil {
		return
	}
	digest := func() string {
		text, err := digestOfTable()
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	r := rulesOf("default=drop", "port=22", "drop from=192.0.2.1")
	loadInto(t, h, r)
	intact := digest()
	for _, edit := range []string{
		"flush ruleset", "flush chain inet hpt_firewall published", "insert rule inet hpt_firewall input tcp dport 23 accept",
		"add chain inet hpt_firewall input { policy accept; }", "add table inet hpt_firewall { flags dormant; }",
	} {
		if h.Sh(`nft "$1"`, edit); digest() == intact {
			t.Errorf("%s was not noticed", edit)
		}
		h.Sh("nft add table inet others; nft add chain inet others input")
		if loadInto(t, h, r); digest() != intact {
			t.Errorf("after %s, the same rules have another digest", edit)
		}
	}
}

// BenchmarkFiftyRules is what a run that changes nothing does for them, apart from reading three files.
func BenchmarkFiftyRules(b *testing.B) {
	h := wiretest.Enter(b)
	if h == nil {
		return
	}
	texts := []string{"default=drop"}
	for i := range 49 {
		texts = append(texts, fmt.Sprintf("port=%d from=10.0.%d.0/24", 1000+i, i))
	}
	r := rulesOf(texts...)
	loadInto(b, h, r)
	for b.Loop() {
		if live, err := digestOfTable(); err != nil || loadedNote(r.ruleset(), live) != h.Memo.Get(loadedKey) {
			b.Fatal("the table differs:", err)
		}
	}
}

func TestARuleForContainersIsNoWayInForSSH(t *testing.T) {
	h := wiretest.Enter(t)
	if h == nil {
		return
	}
	h.Sh("ip link add docker0 type bridge; ip addr add 172.17.0.1/16 dev docker0; ip link add br-lan type bridge")
	sshd := listener{AddrPort: netip.MustParseAddrPort("0.0.0.0:22")}
	for text, want := range map[string]bool{"on=docker0": false, "from=172.17.0.0/16": false, "from=172.16.0.0/12": true, "on=br-lan": true} {
		r := rulesOf("default=drop", text)
		if got := sshd.isConsidered(r.matches(false), r.policy()); got != want {
			t.Errorf("%s: allowed is %t", text, got)
		}
	}
}
