package firewall

import (
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wire"
	"github.com/hpt-agent/hpt-agent/steps/internal/node/wiretest"
)

func TestBadRulesAreRefused(t *testing.T) {
	vm := &wiretest.Member{VM: true, Node: wire.Node{Address: "vm", Links: []wire.Link{{Name: "lan"}}}}
	for want, rule := range map[string]Rule{
		"source_cidrs: fd00::/8 is IPv6":                     {SourceCIDRs: []string{"10.0.0.0/8", "fd00::/8"}},
		"destination_cidrs: ::ffff:10.0.0.1 is IPv6":         {DestinationCIDRs: []string{"::ffff:10.0.0.1"}},
		`source_cidrs: "10.0.0/8" is not`:                    {SourceCIDRs: []string{"10.0.0/8"}},
		"source_cidrs: an empty list":                        {SourceCIDRs: []string{}},
		`source_ports: "9-1" is not`:                         {Protocol: "tcp", SourcePorts: []string{"9-1"}},
		`destination_ports: "65536" is not`:                  {Protocol: "udp", DestinationPorts: []string{"65536"}},
		"destination_ports: ports need protocol":             {Protocol: "all", DestinationPorts: []string{"80"}},
		`states: "old" is not a state`:                       {States: []string{"old"}},
		`input_attachment: vm has no attachment "wan"`:       {Direction: "input", InputAttachment: "wan"},
		`output_attachment: a packet in direction "input"`:   {Direction: "input", OutputAttachment: "lan"},
		"input_attachment: a VM's taps cannot see both link": {Direction: "forward", InputAttachment: "lan"},
	} {
		if err := attach(vm, answers("input"), rule).Validate(); err == nil || !strings.HasPrefix(err.Error(), "rule[1]."+want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	f := attach(vm)
	f.Family = "ipv6"
	if err := f.Validate(); err == nil || !strings.HasPrefix(err.Error(), "family: ") {
		t.Errorf("got %v, want the family refused", err)
	}
}

func TestATargetHasOneFirewall(t *testing.T) {
	web := &wiretest.Member{Node: wire.Node{Address: "web"}}
	first, second := attach(web), attach(web)
	if err := attachToTargets([]step.Step{first, second}); err == nil || !strings.Contains(err.Error(), "web already has the firewall") {
		t.Errorf("got %v, want the second refused", err)
	}
	if first.AttachTo.Target.(*target).guard != first {
		t.Error("the target was not handed its firewall")
	}
}
