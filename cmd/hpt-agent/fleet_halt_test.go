package main

import (
	"strings"
	"testing"
)

func TestHaltStopsARolloutInMidRing(t *testing.T) {
	t.Parallel()
	s := twoRings(t)
	s.push(ringConfig("1"))
	canary := []*ringDaemon{s.daemon("canary1", "canary")}
	wantVersion(t, canary, "1")
	main := []*ringDaemon{s.daemon("web1", "main"), s.daemon("web2", "main"), s.daemon("web3", "main")}
	wantVersion(t, main, "1")
	s.wantFleet("proceed", 0, "was not halted")

	second := s.push(ringConfig("2"))
	wantRound(t, canary, "2")
	wantRound(t, main[:1], "2")
	s.wantFleet("halt --reason errors-are-up", 0, "Halted: errors-are-up (by ")
	wantRound(t, main[1:], "1")
	if status := main[1].do("status"); !strings.Contains(status, "the rollout is halted by ") || !strings.Contains(status, "errors-are-up") {
		t.Errorf("status does not tell of the halt:\n%s", status)
	}
	s.wantFleet("--json", 0, `"halt": {`, `"reason": "errors-are-up"`, `"kind": "halted"`)
	s.wantFleet("--timeout 3s --wait "+second, 1, "fleet proceed", "not yet on web2, web3: the rollout is halted")

	t.Log("A host on the tip asks nothing, and a halted one as much as any that waits.")
	s.s3.Requests()
	wantRound(t, main[:1], "2")
	wantRound(t, main[1:2], "1")
	if asked := s.s3.Requests(); len(asked) != 1 || !strings.Contains(asked[0], "GET /fleet/live/rings/canary/stamp") {
		t.Errorf("two runs asked for %q", asked)
	}

	wantWait := s.startFleet("--timeout 5m --wait " + second)
	s.wantFleet("proceed", 0, "The rollout proceeds", "errors-are-up")
	wantRound(t, main, "2")
	wantWait(0, "is on 4 hosts")

	t.Log("It binds a host that can read only its rings, and an urgent commit passes it.")
	s.wantFleet("halt", 0)
	s.s3.Remove("fleet", "live/halt")
	s.push(ringConfig("3"))
	wantRound(t, canary, "3")
	wantRound(t, main, "2")
	s.push(ringConfig("4"), "Hpt-Rollout: now")
	wantRound(t, main, "4")
	s.push(ringConfig("5"))
	wantRound(t, canary, "5")
	wantRound(t, main, "4")
	s.wantFleet("proceed", 0)
	wantRound(t, main, "5")
}
