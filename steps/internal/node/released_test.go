package node

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/golden"
)

// Hosts hold records such as these. They never change.
func TestRecordsOfTheFirstReleaseAreRead(t *testing.T) {
	golden.ReadsWhole[record](t, `{
		"substrate": {"plain": {"type": "libvirt", "host": "h", "uri": "qemu:///system", "domain_type": "qemu", "binary": "b", "jailer": "j"}},
		"provisioning": "begun", "baseline": {"id": "0123", "stamp": "image=1", "imported": true}, "fetched": ["sha256:1"], "granted": "note",
		"applied": {"plain": {"vcpus": 2, "memory": 536870912,
			"logins": [{"type": "ssh", "host": "10.0.1.10", "port": 22, "user": "ann", "known_hosts": "/etc/known", "skip_host_key_check": true}],
			"wiring": {"Address": "sysbox_router.edge", "Forwards": true, "NATFrom": "lan", "NATTo": "wan",
				"Links": [{"Name": "lan", "IP": "10.0.1.10/24", "Gateway": "10.0.1.1", "MAC": "BgAAAAAB",
					"Network": {"Address": "sysbox_network.lan", "CIDR": "10.0.1.0/24", "NAT": true, "Bridge": "br0"}}],
				"Routes": [{"Dst": "10.0.2.0/24", "Via": "10.0.1.2", "Metric": 1}],
				"Ports": [{"UDP": true, "HostIP": "127.0.0.1", "Published": 5353, "Target": 53}]}}}}`)
	golden.ReadsWhole[record](t, `{
		"answers": true, "was_running": true,
		"setback": {"digest": "d", "tries": 2, "at": "2026-01-01T00:00:00Z", "reason": "no answer", "allowed": 60000000000},
		"trial": {"former": {"granted": "note"}, "old_id": "0123", "old_on": {"plain": {"type": "libvirt"}}, "firewall": "f", "verdict": "passed"},
		"policy": {"plain": {"address": "sysbox_firewall.web", "target": {"Address": "sysbox_node.web"}, "input": "drop", "output": "accept", "forward": "drop",
			"rules": [{"Name": "ssh", "Direction": "input", "Verdict": "accept", "Protocol": "tcp", "States": ["new"], "Counter": true, "Log": true,
				"SourceCIDRs": ["10.0.1.0/24"], "DestinationCIDRs": ["10.0.2.0/24"], "SourcePorts": ["1000-2000"], "DestinationPorts": ["22"],
				"InputAttachment": "lan", "OutputAttachment": "wan"}]}}}`)

	const sealed = `{"substrate":{"sealed":"YTliY2JlMjdiM2VmYjVhOWFlYjY1ZDVjYjZlM2I0MTICk/j+naPFm/fwpL/To5VSCthvNOYIB6BM0tnu8UMazimZeidfXV1vtdMZzhUGy9WiqB937GXbJ8rcZ3vzs/IeT3e3"},"node":"hpt-web"}`
	substrate, node, err := decodeLocation(&step.Host{Key: secret.Key("key")}, sealed)
	if err != nil || node != "hpt-web" || substrate.Type != onDocker || substrate.Host != "unix:///run/hidden.sock" {
		t.Errorf("the sealed note reads as %+v, %q, %v", substrate, node, err)
	}
}
