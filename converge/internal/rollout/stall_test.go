package rollout

import (
	"fmt"
	"slices"
	"testing"
)

func TestGatesTellOfAFailureFurtherUp(t *testing.T) {
	member := func(host, ring, after, revision string, held *Hold) Member {
		return Member{Report: Report{Host: host, Ring: ring, After: after, MinHosts: 1, Revision: revision, Working: true, Held: held}}
	}
	waiting, failed := &Hold{Kind: HoldWaiting, Revision: "b"}, &Hold{Kind: HoldFailed, Revision: "b", Reason: "it failed", FailedOn: []string{"c1"}}
	rejecting, retried, pinned := member("c1", "canary", "", "a", nil), member("c1", "canary", "", "b", nil), member("c1", "canary", "", "b", nil)
	rejecting.Rejected, pinned.Pin = &Rejection{Revision: "b"}, &Pin{Revision: "b"}
	fixed := member("c2", "canary", "", "c", nil)
	fixed.Ancestors = []string{"b", "a"}
	early, refusing, last := member("e", "early", "canary", "a", waiting), member("e", "early", "canary", "a", failed), member("m", "main", "early", "a", waiting)
	for _, c := range []struct {
		name           string
		members        []Member
		stalled, state string
	}{
		{"before the second ring has looked", []Member{rejecting, early, last}, "[true true]", Broken},
		{"after it has", []Member{rejecting, refusing, last}, "[true true]", Broken},
		{"with the canary forgotten", []Member{refusing, last}, "[true true]", Broken},
		{"with a fix on its way", []Member{rejecting, fixed, early, last}, "[false false]", Broken},
		{"after a good retry", []Member{retried, refusing, last}, "[false false]", Pending},
		{"a pinned host makes up for nothing", []Member{pinned, refusing, last}, "[true true]", Broken},
		{"and passes nothing", []Member{pinned, early, last}, "[true false]", Pending},
	} {
		fleet, err := Survey(c.members, "", nil)
		if err != nil {
			t.Fatal(err)
		}
		var stalled []bool
		for _, gate := range fleet.Gates {
			stalled = append(stalled, gate.Stalled)
		}
		d, _ := Follow(c.members, "b", "")
		if fmt.Sprint(stalled) != c.stalled || d.State != c.state || stalled[1] && fleet.Gates[1].Reason != "revision b failed in ring canary" {
			t.Errorf("%s: %s, with gates %+v; want %s and stalled %s", c.name, d.State, fleet.Gates, c.state, c.stalled)
		}
		if c.members[0].Pin != nil && (!slices.Equal(d.Pinned, []string{"c1"}) || len(d.Done) > 0) {
			t.Errorf("%s: %+v does not list the pinned host", c.name, d)
		}
	}
}
