package rollout

import (
	"context"
	"strings"
	"testing"
	"time"
)

// A simOperator halts a world's rollout for the last ten minutes of each hour, and tries
// again each second while the bucket fails.
type simOperator struct {
	// begun says that a halt may be in the bucket, and halted that the operator was told so.
	begun, halted   bool
	halts, heldRuns int
}

func (w *world) operate() {
	o := &w.operator
	wanted := w.halts && w.now < w.troubled && w.now%time.Hour >= 50*time.Minute
	if wanted == o.halted && wanted == o.begun {
		return
	}
	var rings []string
	for _, ring := range w.rings {
		rings = append(rings, ring.Ring)
	}
	if !wanted {
		o.halted, o.begun = false, LiftHalt(w.t.Context(), w.bucket, rings, w.bucket.now) != nil
		return
	}
	o.begun, o.halted = true, Halt{Since: w.bucket.now}.Impose(w.t.Context(), w.bucket, rings) == nil
	if o.halted {
		o.halts++
	}
}

// ringsOnly is a key that may read nothing but the rings.
type ringsOnly struct{ *memoryBucket }

func (b ringsOnly) Version(ctx context.Context, key string) (string, error) {
	if !strings.HasPrefix(key, RingsPrefix) {
		return "", nil
	}
	return b.memoryBucket.Version(ctx, key)
}

func TestHaltClosesEveryGate(t *testing.T) {
	gated := Policy{Ring: "m", After: "c", MinHosts: 1}
	for _, c := range []struct {
		name, history, running string
		policy                 Policy
		marks, want            string
		held                   HoldKind
	}{
		{"what has passed", "a b", "a", gated, "c/b/passed/1", "a", HoldHalted},
		{"urgent", "a b c!", "a", gated, "c/b/passed/1", "c", ""},
		{"urgent below what has passed", "a b! c", "a", gated, "c/c/passed/1", "b", HoldHalted},
		{"the first ring", "a b", "a", Policy{Ring: "c"}, "", "b", ""},
		{"a new host", "a", "", gated, "c/a/passed/1", "", HoldHalted},
		{"a new host of a new fleet", "a", "", gated, "", "", HoldHalted},
	} {
		for _, rings := range [][]string{{"c"}, nil} { // the second time, the ring has come since
			b := newMemoryBucket()
			putMarks(t, b, c.marks)
			if err := (Halt{Reason: "errors are up", By: "ops"}).Impose(t.Context(), b, rings); err != nil {
				t.Fatal(err)
			}
			h := Host{Bucket: b, Memory: &Memory{}}
			if rings != nil {
				h.Bucket = ringsOnly{b}
			}
			got, held := h.Gate(t.Context(), question(c.history, c.running, c.policy))
			if got != c.want || (held == nil) != (c.held == "") || held != nil && (held.Kind != c.held || !strings.HasSuffix(held.Reason, "by ops: errors are up")) {
				t.Errorf("%s, with copies in %q: got %q, %+v; want %q, %q", c.name, rings, got, held, c.want, c.held)
			}
		}
	}
}

func TestHaltCostsWhatWaitingDoes(t *testing.T) {
	b, rings := newMemoryBucket(), []string{"c"}
	putMarks(t, b, "c/b/passed/1")
	if err := (Halt{Since: b.now}).Impose(t.Context(), b, rings); err != nil {
		t.Fatal(err)
	}
	policy := Policy{After: "c", MinHosts: 1}
	h := Host{Bucket: b, Memory: &Memory{}}
	b.requests = requests{}
	if h.Gate(t.Context(), question("a", "a", policy)); b.total() > 0 {
		t.Errorf("a host on the tip made %+v", b.requests)
	}
	h.Gate(t.Context(), question("a b", "a", policy))
	b.requests = requests{}
	if got, _ := h.Gate(t.Context(), question("a b", "a", policy)); got != "a" || b.requests != (requests{gets: 1}) {
		t.Errorf("a halted host took %s, and made %+v", got, b.requests)
	}
	if err := LiftHalt(t.Context(), b, rings, b.now.Add(time.Second)); err != nil {
		t.Fatal(err)
	}
	if got, _ := h.Gate(t.Context(), question("a b", "a", policy)); got != "b" {
		t.Errorf("still on %s in the run after the halt", got)
	}
}
