package disruption

import (
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

func (w *world) wantNoLeaseOut() {
	w.t.Helper()
	for _, arrive := range w.late {
		arrive()
	}
	for group, l := range w.ledgers {
		if len(l.Holders) > 0 {
			w.t.Fatalf("group %s still has %+v", group, l.Holders)
		}
	}
}

func (w *world) skewClocks() {
	for _, h := range w.hosts {
		h.offset, h.rate = time.Duration(w.random.Int64N(int64(1000*time.Hour))), 0.1+10*w.random.Float64()
	}
}

func TestTenThousandHostsTakeTurns(t *testing.T) {
	const hosts = 10_000
	w := newWorld(t, 1, hosts, Policy{Group: "web", Max: 100})
	w.skewClocks()
	if w.pass(2); w.reads+w.writes > 0 {
		t.Fatalf("idle hosts made %d requests", w.reads+w.writes)
	}
	w.faults, w.races = 0.01, 0.1
	w.oweAll(1)
	w.pass(10)
	w.down = true
	w.pass(5)
	w.down = false
	w.finish(400, isIdle)
	w.wantNoLeaseOut()
	t.Logf("%d minutes, %d reads, %d writes, of which %d lost a race", w.minute-2, w.reads, w.writes, w.conflicts)
	if w.conflicts == 0 || w.writes > 3*hosts || w.reads > hosts*w.minute {
		t.Errorf("%d reads and %d writes in %d minutes", w.reads, w.writes, w.minute)
	}
	w.reads, w.writes = 0, 0
	if w.pass(2); w.reads+w.writes > 0 {
		t.Fatalf("afterwards, idle hosts made %d requests", w.reads+w.writes)
	}
}

func TestMaxHoldsThroughRacesKillsLostWritesAndSkewedClocks(t *testing.T) {
	for seed := range uint64(testhost.Rounds(200)) {
		w := newWorld(t, seed, 8, Policy{Group: "db", Max: 1 + int(seed%2)})
		w.skewClocks()
		w.faults, w.races = 0.2, 0.3*float64(seed%3)
		w.oweAll(5)
		w.finish(2000, isIdle)
		w.wantNoLeaseOut()
	}
}

func TestHostsThatAlwaysWantALeaseStarveNoOther(t *testing.T) {
	for seed := range uint64(testhost.Rounds(50)) {
		w := newWorld(t, seed, 12, Policy{Group: "db", Max: 1})
		w.oweAll(1 << 20)
		w.hosts[11].every, w.races = 15, 0.3*float64(seed%2)
		w.finish(300, func(h *simulatedHost) bool { return h.made >= 3 })
	}
}

func TestAWaiterThatDiedHoldsUpNobodyForLong(t *testing.T) {
	w := newWorld(t, 1, 2, Policy{Group: "db", Max: 1})
	w.oweAll(1 << 20)
	for w.ledgers["db"].Next.Host != "host1" {
		w.pass(1)
	}
	w.hosts[1].dead = true
	made := w.hosts[0].made
	w.finish(20, func(h *simulatedHost) bool { return h.made >= made+3 })
}

// stuck returns a world in which n hosts have been disrupted and do not recover.
func stuck(t *testing.T, n int, policy Policy) *world {
	w := newWorld(t, 1, 10, policy)
	w.pass(1)
	for _, h := range w.hosts[:n] {
		for h.owed = 1; !h.disrupted; h.owed = 1 {
			w.run(h)
		}
		h.owed, h.wellAt = 0, 1<<30
	}
	return w
}

func TestLeasesThatAreOutStillCountAfterAChange(t *testing.T) {
	db := Policy{Group: "db", Max: 3}
	for name, change := range map[string]func(*world) Policy{
		"max is lowered":        func(w *world) Policy { w.limit = 2; return Policy{Group: "db", Max: 2} },
		"the group is renamed":  func(*world) Policy { return Policy{Group: "postgres", Max: 3} },
		"the bucket is emptied": func(w *world) Policy { clear(w.ledgers); w.pass(1); return db },
	} {
		t.Run(name, func(t *testing.T) {
			w := stuck(t, 3, db)
			policy := change(w)
			for _, h := range w.hosts[3:] {
				h.policy, h.owed = policy, 2
			}
			w.pass(30)
			for _, h := range w.hosts[:3] {
				h.policy, h.wellAt = policy, 0
			}
			w.finish(60, isIdle)
			w.wantNoLeaseOut()
		})
	}
}

func TestALeaseOutlastsTheRunsBeforeItsReboot(t *testing.T) {
	policy := Policy{Group: "db", Max: 1}
	w := newWorld(t, 1, 0, policy)
	host := Host{Identity: Identity{Host: "a"}, Bucket: w, Save: func(Memory) error { return nil }}
	before := Instant{Boot: "first", Uptime: time.Hour}
	host.Admit(t.Context(), policy, time.Time{}, before)
	for i, end := range []Ending{{At: before, Rebooting: true}, {At: before, Well: true}, {At: Instant{Boot: "second"}}, {At: Instant{Boot: "second"}, Well: true}} {
		if err := host.Settle(t.Context(), end); err != nil || len(w.ledgers["db"].Holders) != min(3-i, 1) {
			t.Fatalf("after %+v: %v, %+v", end, err, w.ledgers)
		}
	}
}

func TestTwoHostsOfOneNameDoNotShareALease(t *testing.T) {
	policy := Policy{Group: "db", Max: 1}
	w := newWorld(t, 1, 0, policy)
	for i, want := range []string{"", ForLease} {
		host := Host{Identity: Identity{Host: "clone", ID: string(rune('a' + i))}, Bucket: w, Save: func(Memory) error { return nil }}
		if wait := host.Admit(t.Context(), policy, time.Time{}, Instant{}); wait.For != want {
			t.Fatalf("host %d got %+v", i, wait)
		}
	}
}
