package guestnet

import (
	"testing"
)

// A guest may answer anything.
func FuzzProbeOutput(f *testing.F) {
	f.Add("2: eth0@if3: <BROADCAST,UP> mtu 1500 link/ether 02:00:00:00:00:01\n==\n2: eth0 inet 10.0.0.2/24\n==\n" +
		"default via 10.0.0.1\n10.1.0.1 via 10.0.0.3 dev eth0\n==\n1\n==\ntable ip hpt_agent {}\n")
	f.Fuzz(func(t *testing.T, output string) {
		for _, route := range parse(output).routes {
			if !route.Dst.IsValid() || !route.Via.IsValid() {
				t.Fatalf("found the route %v", route)
			}
		}
	})
}
