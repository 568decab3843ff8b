package firewall

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/steps/internal/steptest"
)

// rule reads words such as "drop port=22,23 from=10.0.0.0/8", or "default=drop".
func rule(text string) *Firewall {
	f := &Firewall{Direction: "in", Verdict: "accept"}
	lists := map[string]*[]string{"port": &f.Port, "protocol": &f.Protocol, "from": &f.From, "to": &f.To, "on": &f.Interface}
	for word := range strings.SplitSeq(text, " ") {
		switch name, value, _ := strings.Cut(word, "="); {
		case lists[name] != nil:
			*lists[name] = strings.Split(value, ",")
		case name == "default":
			f.Default = value
		case name == "out":
			f.Direction = name
		default:
			f.Verdict = name
		}
	}
	return f
}

func rulesOf(texts ...string) rules {
	all := rules{}
	for _, text := range texts {
		all[rule(text).id()] = rule(text)
	}
	return all
}

func TestWhatIsNoRuleIsRefused(t *testing.T) {
	h := steptest.NewHost(t)
	for attribute, texts := range map[string][]string{
		"port":      {"accept", "drop", "port=0", "port=65536", "port=9-8", "port=ssh", "port=22;flush", "port=", "port=-1"},
		"protocol":  {"port=22 protocol=icmp", "protocol=tpc"},
		"from":      {"from=example.com", "from=10.0.0.0/33", "from=fe80::1%eth0", "from=::ffff:10.0.0.1", "from=", "out from=10.0.0.1"},
		"to":        {"to=10.0.0.1"},
		"interface": {`on=a"b`, "on=a\nb", "on=$x", "on=*", "on=a*b", "on=sixteen-letters-"},
		"default":   {"default=drop port=22", "default=drop out"},
	} {
		for _, text := range texts {
			h.Refuses(rule(text), attribute)
		}
	}
	h.Refuses(&Firewall{Verdict: "accept", Port: []string{"22"}, From: []string{}}, "from")
}

func TestSSHIsClosedOnlyOnPurpose(t *testing.T) {
	sshd := listener{AddrPort: netip.MustParseAddrPort("0.0.0.0:2222")}
	for text, want := range map[string]bool{
		"default=drop":                                              false,
		"default=reject; port=22":                                   false,
		"default=drop; port=2222 protocol=udp":                      false,
		"default=drop; port=2222 from=2001:db8::/32":                false,
		"default=drop; port=2222 from=127.0.0.1":                    false,
		"default=drop; port=2222 on=lo":                             false,
		"default=drop; port=2222 on=no-such-device":                 false,
		"default=drop; drop port=2222 from=192.0.2.1":               false,
		"drop from=0.0.0.0/0":                                       false,
		"drop port=1-65535":                                         false,
		"default=drop; port=2000-3000":                              true,
		"default=drop; from=10.0.0.0/8":                             true,
		"default=drop; drop port=2222":                              true,
		"drop protocol=tcp; port=2222 from=10.0.0.0/8":              true,
		"drop from=192.0.2.0/24; drop port=23; drop protocol=udp":   true,
		"default=drop; port=2222; drop from=192.0.2.0/24; out drop": true,
	} {
		r := rulesOf(strings.Split(text, "; ")...)
		if got := sshd.isConsidered(r.matches(false), r.policy()); got != want {
			t.Errorf("%s: allowed is %t", text, got)
		}
	}
}
