package rollout

import (
	"fmt"
	"testing"
	"time"
)

// mostRequests is what one run can make: five at the gate, a report, and for each
// mark a listing, the mark, a withdrawal, the stamp and the tidying.
const mostRequests = 5 + 1 + marksPerRun*(4+maxDeletes)

func threeRings(hosts int) []simRing {
	return []simRing{
		{Policy{Ring: "canary", Soak: 10 * time.Minute}, 10},
		{Policy{Ring: "early", After: "canary", MinHosts: 3, Soak: 15 * time.Minute}, hosts / 20},
		{Policy{Ring: "main", After: "early", MinHosts: 20}, hosts - 10 - hosts/20},
	}
}

func (w *world) wantBounded() {
	w.t.Helper()
	if w.tally.busiestRun > mostRequests || w.bucket.longestListing > 1000 {
		w.t.Errorf("seed %d: a run made %d requests, and a listing had %d keys", w.seed, w.tally.busiestRun, w.bucket.longestListing)
	}
}

func (w *world) perRun() float64 { return float64(w.bucket.total()) / float64(w.tally.runs) }

// logCost prints the figures that docs/rings.md gives, at Amazon's prices for S3 Standard.
func (w *world) logCost(name string) {
	scale := 10_000 / (float64(w.tally.runs) / (24 * 60))
	gets, lists, puts := float64(w.bucket.gets)*scale, float64(w.bucket.lists)*scale, float64(w.bucket.puts)*scale
	w.t.Logf("%s, for each host and day: %.0f GET, %.0f LIST, %.0f PUT; for 10,000: %.0f requests a second, $%.2f a day",
		name, gets/10_000, lists/10_000, puts/10_000, (gets+lists+puts)/86_400, (gets*0.0004+(lists+puts)*0.005)/1000)
}

func TestTenThousandHostsInTrouble(t *testing.T) {
	t.Parallel()
	s := scenario{
		seed: 4, rings: threeRings(10_000), length: 4 * time.Hour, troubled: 150 * time.Minute, pushing: 4 * time.Hour,
		pushEvery: 3 * time.Minute, bad: 0.25, urgent: 0.02, late: 0.5, blackouts: 1, halts: true,
	}
	large := simulate(t, s)
	large.wantNoStarving(time.Hour)
	large.wantBounded()
	t.Logf("%d commits, %d both passed and failed, %+v, longest listing %d", len(large.commits), large.temptations(), large.tally, large.bucket.longestListing)
	if tally := large.tally; large.temptations() == 0 || tally.reverts == 0 || tally.deaths == 0 || tally.outages == 0 || tally.lateRollbacks == 0 || tally.reprieves == 0 {
		t.Errorf("the seed leaves some kind of trouble out: %+v", tally)
	}
	if large.operator.halts < 2 || large.operator.heldRuns == 0 {
		t.Errorf("the seed has too few halts: %+v", large.operator)
	}
	large.logCost("a push every 3 minutes")

	s.rings = threeRings(500)
	small := simulate(t, s)
	t.Logf("requests for each run: %.2f with 500 hosts, %.2f with 10,000", small.perRun(), large.perRun())
	if large.perRun() > 1.1*small.perRun() {
		t.Error("requests for each host grow with the fleet")
	}
}

// Small rings are the hard case: every canary must pass the same revision,
// although pushes come faster than polls.
func TestSmallFleetsNeverStarve(t *testing.T) {
	t.Parallel()
	afterPass := 0
	for seed := range uint64(12) {
		soak := []time.Duration{0, 90 * time.Second, 10 * time.Minute}[seed%3]
		w := simulate(t, scenario{
			seed: seed, length: 8 * time.Hour, troubled: 6 * time.Hour, pushing: 8 * time.Hour,
			pushEvery: []time.Duration{20 * time.Second, 2 * time.Minute}[seed%2], bad: 0.08, urgent: 0.005, late: 0.5, blackouts: 1, halts: seed%4 == 0,
			rings: []simRing{
				{Policy{Ring: "canary", Soak: soak}, 3},
				{Policy{Ring: "early", After: "canary", MinHosts: 2 + int(seed/6%2), Soak: soak * 3 / 2}, 4},
				{Policy{Ring: "main", After: "early", MinHosts: 4}, 5},
			},
		})
		w.wantNoStarving(20*time.Minute + 5*soak)
		w.wantBounded()
		afterPass += w.tally.afterPass
	}
	if afterPass == 0 {
		t.Error("no seed has a revision fail on a host that had passed it")
	}
}

func TestRequestsOfAnOrdinaryDay(t *testing.T) {
	t.Parallel()
	for _, day := range []struct {
		pushing time.Duration
		most    float64
	}{{0, 0.02}, {10 * time.Hour, 0.6}} {
		w := simulate(t, scenario{seed: 1, rings: threeRings(400), length: 24 * time.Hour, pushing: day.pushing, pushEvery: 30 * time.Minute})
		w.wantNoStarving(0)
		w.logCost(fmt.Sprintf("%d pushes", len(w.commits)-1))
		if w.perRun() > day.most {
			t.Errorf("%.3f requests for each run, want at most %.2f", w.perRun(), day.most)
		}
	}
}
