package libvirt

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/golden"
)

// Hosts hold records such as this one. It never changes.
func TestRecordOfTheFirstReleaseIsRead(t *testing.T) {
	golden.ReadsWhole[record](t, `{
		"id": "0123", "daemon": "abcd", "seeded": true, "instance": "i-1", "nameservers": ["10.0.1.1"],
		"addresses": ["10.0.1.10/24"], "routes": [{"Dst": "0.0.0.0/0", "Via": "10.0.1.1", "Metric": 1}], "reached": true}`)
}
