package rollout

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSurveyGroupsCausesAndFindsStalledGates(t *testing.T) {
	waiting := &Hold{Kind: HoldWaiting}
	failing := func(host string) Member {
		return Member{Report: Report{Host: host, Ring: "canary", Failures: []Cause{{"check.site", "cannot reach http://" + host + ":80, at all"}}}}
	}
	fleet, err := Survey([]Member{
		failing("a"), failing("b"),
		{Report: Report{Host: "c", Ring: "canary", Working: true, Failures: []Cause{{"stale", "news"}}}, Silent: true},
		{Report: Report{Host: "d", Ring: "early", After: "canary", MinHosts: 1, Working: true, Held: waiting}},
		{Report: Report{Host: "e", Ring: "main", After: "early", MinHosts: 1, Held: waiting}},
		{Report: Report{Host: "f", Ring: "typo", After: "erly", MinHosts: 1, Held: waiting}},
	}, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	got := []string{fmt.Sprint(fleet.Failures, fleet.Silent)}
	for _, gate := range fleet.Gates {
		got = append(got, fmt.Sprint(gate.Hosts, gate.Stalled, " ", gate.Reason))
	}
	if diff := cmp.Diff([]string{
		"[{{check.site cannot reach http://HOST:80, at all} [a b]}] [c]",
		"[d] true waiting for 1 of ring canary's hosts, but 3 of its 3 are silent, paused, pinned, failing or only reporting",
		"[e] false waiting for 1 of ring early's hosts to pass",
		"[f] true waiting for ring erly, in which no host reports",
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestFollow(t *testing.T) {
	// The history is a, b, c, d, and b is awaited. A host knows one ancestor.
	parents := map[string][]string{"b": {"a"}, "c": {"b"}, "d": {"c"}}
	on := func(ring, revision, rejected string) Member {
		m := Member{Report: Report{Host: ring, Ring: ring, Revision: revision, Ancestors: parents[revision], Working: true}}
		if ring == "main" {
			m.After = "canary"
		}
		if rejected != "" {
			m.Rejected = &Rejection{Revision: rejected, Ancestors: parents[rejected]}
		}
		return m
	}
	ill, silent := on("main", "b", ""), on("main", "a", "b")
	ill.Working, silent.Silent = false, true
	retrying, paused := on("main", "a", "b"), on("canary", "a", "b")
	retrying.Rejected.WillRetry, paused.Result = true, Paused
	refusing := func(revision string) Member {
		m := on("main", "a", "")
		m.Held = &Hold{Kind: HoldFailed, Revision: revision}
		return m
	}
	for _, c := range []struct {
		name, ring string
		members    []Member
		want       string
	}{
		{"no host", "", nil, Pending},
		{"descendants", "", []Member{on("canary", "d", ""), on("main", "c", "")}, Deployed},
		{"one is behind", "", []Member{on("canary", "b", ""), on("main", "a", "")}, Pending},
		{"but not in this ring", "canary", []Member{on("canary", "b", ""), on("main", "a", "b")}, Deployed},
		{"rolled back", "", []Member{on("canary", "a", "b"), on("main", "a", "")}, Broken},
		{"with a descendant", "", []Member{on("canary", "a", "c")}, Broken},
		{"only the descendant failed", "", []Member{on("canary", "b", "c"), on("main", "a", "")}, Pending},
		{"the ring before failed", "main", []Member{on("canary", "a", "b"), on("main", "a", "")}, Broken},
		{"and this ring has it anyway", "main", []Member{on("canary", "a", "b"), on("main", "b", "")}, Deployed},
		{"to be tried again", "", []Member{retrying}, Pending},
		{"refused, and the host that failed is paused", "", []Member{paused, refusing("b")}, Broken},
		{"refused, and that host is forgotten", "main", []Member{refusing("b")}, Broken},
		{"a descendant is refused", "", []Member{on("canary", "b", "c"), refusing("c")}, Pending},
		{"failing on it", "", []Member{ill}, Broken},
		{"silent", "", []Member{on("canary", "b", ""), silent}, Deployed},
		{"all silent", "", []Member{silent}, Pending},
	} {
		if d, err := Follow(c.members, "b", c.ring); err != nil || d.State != c.want {
			t.Errorf("%s: %+v, %v; want %s", c.name, d, err, c.want)
		}
	}
}
