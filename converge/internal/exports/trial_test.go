package exports_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/exports"
)

const poison = `"poison"`

// run stands in for a run that the value poison breaks. It reports whether that was tried.
func (h *host) run(standing exports.Standing) (values exports.Values, broke bool) {
	r := h.begin()
	values, _ = h.ask(r)
	if broke = slices.Contains(slices.Collect(maps.Values(values)), poison); broke {
		r.Switch(exports.Used)
		r.Blame(exports.Usual, "poisoned", 0)
		values, _ = h.ask(r)
	}
	r.Accept([]string{"backend"}, standing)
	return values, broke
}

func TestTheChangeAtFaultIsFoundAmongMany(t *testing.T) {
	w := newWorld(t)
	lb := w.host("lb")
	lb.run(exports.Standing{})
	webs := w.exporters(32)
	webs[20].mustExport(poison)
	for range 12 {
		lb.run(exports.Standing{})
	}
	values, _ := lb.run(exports.Standing{})
	if len(values) != 31 || values["web21"] != "" {
		t.Fatalf("got %s", show(values))
	}

	tries := 0
	for range 240 {
		if _, broke := lb.run(exports.Standing{}); broke {
			tries++
		}
	}
	if tries < 6 || tries > 12 {
		t.Errorf("it was tried %d times in four hours", tries)
	}

	webs[0].mustExport("")
	webs[20].mustExport("21")
	if values, _ := lb.run(exports.Standing{}); len(values) != 31 || values["web21"] != "21" || len(lb.memory["backend"].Refused) > 0 {
		t.Errorf("after the fix: %s, refusing %v", show(values), lb.memory["backend"].Refused)
	}
}

func TestALateFailureIsExcusedOnceForEachRevision(t *testing.T) {
	w := newWorld(t)
	web, lb, probation := w.exporters(1)[0], w.host("lb"), exports.Standing{OnProbation: true}
	lb.run(exports.Standing{New: true, OnProbation: true})
	failLate := func(value string) (excused bool) {
		web.mustExport(value)
		lb.run(probation)
		r := lb.begin()
		_, _ = lb.ask(r)
		if excused = r.Differs(exports.Before); excused {
			r.Switch(exports.Before)
			r.Blame(exports.Usual, "crashed", 10*time.Minute)
			r.Accept([]string{"backend"}, probation)
		}
		return excused
	}
	if !failLate("2") {
		t.Fatal("the first failure was not excused")
	}
	w.now += 5 * time.Minute
	lb.want("web1=1", "crashed")
	if failLate("3") {
		t.Error("a second failure was excused")
	}
	lb.run(exports.Standing{New: true, OnProbation: true})
	if !failLate("4") {
		t.Error("the next revision was not excused")
	}
}
