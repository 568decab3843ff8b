package disruption

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var errFault = errors.New("the bucket does not answer")

// A world is hosts that run once a minute, and a bucket that may lose or delay their writes.
type world struct {
	t       *testing.T
	random  *rand.Rand
	hosts   []*simulatedHost
	ledgers map[string]Ledger
	minute  int
	// limit is the most hosts that may be disrupted when another begins.
	limit     int
	disrupted int
	// faults is the share of runs that are killed, and of writes that go wrong in each way.
	faults float64
	// races is the share of writes before which another host makes a whole run.
	races float64
	down  bool
	// late holds the writes that are still on their way.
	late                     []func()
	reads, writes, conflicts int
}

type simulatedHost struct {
	name   string
	policy Policy
	memory Memory
	// Its clock runs at rate, from offset.
	boot   int
	offset time.Duration
	rate   float64
	// owed counts the changes that it has yet to make. It is disrupted from a change until its checks pass at wellAt.
	owed, made, wellAt       int
	disrupted, dead, running bool
	// every is the number of minutes between its runs.
	every int
}

func newWorld(t *testing.T, seed uint64, hosts int, policy Policy) *world {
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 18)), ledgers: map[string]Ledger{}, limit: policy.Max}
	for i := range hosts {
		w.hosts = append(w.hosts, &simulatedHost{name: fmt.Sprint("host", i), policy: policy, rate: 1, every: 1})
	}
	return w
}

func (w *world) unlucky() bool { return w.faults > 0 && w.random.Float64() < w.faults }

// Edit gives up after as many lost races as the real one.
func (w *world) Edit(_ context.Context, group string, edit func(Ledger) (Ledger, bool, error)) error {
	for range 6 {
		if lost, err := w.editOnce(group, edit); !lost {
			return err
		}
		w.conflicts++
	}
	return errFault
}

func (w *world) editOnce(group string, edit func(Ledger) (Ledger, bool, error)) (lost bool, _ error) {
	if w.reads++; w.down {
		return false, errFault
	}
	old := w.ledgers[group]
	next, write, err := edit(old)
	if err != nil || !write {
		return false, err
	}
	w.writes++
	if w.races > 0 && w.random.Float64() < w.races {
		if rival := w.hosts[w.random.IntN(len(w.hosts))]; !rival.dead && !rival.running {
			w.run(rival)
		}
	}
	swap := func() {
		now := w.ledgers[group]
		if lost = now.Origin != old.Origin || now.Serial != old.Serial; !lost {
			w.ledgers[group] = next.Successor()
		}
	}
	if w.unlucky() {
		w.late = append(w.late, swap)
		return false, errFault
	}
	if swap(); w.unlucky() {
		return false, errFault
	}
	return lost, nil
}

// pass lets minutes go by. The hosts keep their places in the minute, as the splay has them do.
func (w *world) pass(minutes int) {
	for range minutes {
		w.minute++
		for _, h := range w.hosts {
			if !h.dead && w.minute%h.every == 0 {
				w.run(h)
			}
			if len(w.late) > 0 && w.random.IntN(len(w.hosts)) == 0 {
				w.late[0]()
				w.late = w.late[1:]
			}
		}
	}
}

func (w *world) run(h *simulatedHost) {
	h.running = true
	defer func() { h.running = false }()
	ctx, killed := context.Background(), false
	now := Instant{Boot: fmt.Sprint(h.boot), Uptime: h.offset + time.Duration(h.rate*float64(w.minute)*float64(time.Minute))}
	host := Host{Identity: Identity{Host: h.name}, Interval: time.Duration(h.every) * time.Minute, Bucket: w, Memory: h.memory, Save: func(m Memory) error {
		if killed = killed || w.unlucky(); killed {
			return errFault
		}
		h.memory = m
		return nil
	}}
	if host.Join(h.policy) != nil {
		return
	}
	if h.owed > 0 && !h.disrupted && host.Admit(ctx, h.policy, time.Time{}, now).For == "" {
		if w.disrupted >= w.limit {
			w.t.Fatalf("minute %d: %s begins while %d hosts are disrupted", w.minute, h.name, w.disrupted)
		}
		h.owed, h.made, h.disrupted, h.wellAt = h.owed-1, h.made+1, true, w.minute+w.random.IntN(3)
		w.disrupted++
		if h.wellAt > w.minute && w.random.IntN(2) == 0 {
			_ = host.Settle(ctx, Ending{At: now, Rebooting: true})
			h.boot++
			return
		}
	}
	if killed || w.unlucky() {
		return
	}
	if h.disrupted && w.minute >= h.wellAt {
		h.disrupted = false
		w.disrupted--
	}
	_ = host.Settle(ctx, Ending{At: now, Well: !h.disrupted})
}

func (w *world) oweAll(changes int) {
	for _, h := range w.hosts {
		h.owed += changes
	}
}

// finish passes time until done holds for every living host, and fails the test if that takes longer than minutes.
func (w *world) finish(minutes int, done func(*simulatedHost) bool) {
	w.t.Helper()
	for start := w.minute; ; w.pass(1) {
		i := slices.IndexFunc(w.hosts, func(h *simulatedHost) bool { return !h.dead && !done(h) })
		if i < 0 {
			return
		}
		if w.minute-start > minutes {
			w.t.Fatalf("after %d minutes, this host starves: %+v\n%+v", minutes, *w.hosts[i], w.ledgers)
		}
	}
}

func isIdle(h *simulatedHost) bool {
	return h.owed == 0 && !slices.ContainsFunc(h.memory.Claims, func(c Claim) bool { return c.Listed })
}
