package firecracker

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/golden"
)

// Hosts hold records such as this one. It never changes.
func TestRecordOfTheFirstReleaseIsRead(t *testing.T) {
	golden.ReadsWhole[machine](t, `{
		"id": "0123", "owner": "abcd", "address": "sysbox_node.web", "stamp": "image=1",
		"direct": true, "cmdline_template": "quiet", "init": "/sbin/init", "secret": true,
		"boot": {"vcpus": 2, "memory_mib": 512, "folder": "run", "at": "2026-01-01T00:00:00Z", "wired": true,
			"cards": [{"link": "lan", "ip": "10.0.1.10/24", "mac": "06:00:00:00:00:01", "tap": "tap0"}]},
		"routes": [{"Dst": "0.0.0.0/0", "Via": "10.0.1.1", "Metric": 1}]}`)
}
