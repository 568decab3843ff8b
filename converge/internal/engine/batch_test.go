package engine

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// batching returns a world whose first kind has a batch, which is all or nothing.
func batching(t *testing.T) *world {
	w := newWorld(t)
	w.kinds[0].Batch = func(_ context.Context, _ *step.Host, _ step.Memo, steps []step.Step) error {
		var names []string
		for _, s := range steps {
			if names = append(names, s.(*thing).name); s.(*thing).fails {
				return errors.New("broken")
			}
		}
		for _, s := range steps {
			s.(*thing).right = true
		}
		w.log = append(w.log, "batch "+strings.Join(names, " "))
		return nil
	}
	return w
}

func wantResults(t *testing.T, outcome Outcome, want string) {
	t.Helper()
	var results []string
	for _, s := range outcome.Steps {
		results = append(results, string(s.Result))
	}
	if got := strings.Join(results, " "); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNeighboursShareABatchAndEachNotifies(t *testing.T) {
	w := batching(t)
	service := w.step(1, thing{name: "service", right: true})
	outcome := w.run(w.step(0, thing{name: "a"}), w.step(0, thing{name: "fine", right: true}), w.step(0, thing{name: "b"}, service),
		service, w.step(0, thing{name: "apart"}))
	w.wantLog("batch a b", "refresh service", "update apart")
	wantResults(t, outcome, "changed ok changed changed changed")
}

func TestADependentStartsANewBatch(t *testing.T) {
	w := batching(t)
	a, b := w.step(0, thing{name: "a"}), w.step(0, thing{name: "b"})
	b.DependsOn = []*desired.Step{a}
	w.run(a, b, w.step(0, thing{name: "c"}))
	w.wantLog("update a", "batch b c")
}

func TestARollbackTakesNoOtherDisruptiveChangeAlong(t *testing.T) {
	w := batching(t)
	reverted, other := w.step(0, thing{name: "reverted"}), w.step(0, thing{name: "other"})
	reverted.Disruptive, other.Disruptive = true, true
	w.options.Restoring, w.options.RolledBack = true, []string{Target(reverted)}
	w.options.Admit = func() string { return "the window is closed" }
	wantResults(t, w.run(reverted, other), "changed held")
	w.wantLog("update reverted")
}

func TestAFailedBatchBlamesOneStepAndOwnsOnlyWhatWasMade(t *testing.T) {
	w := batching(t)
	outcome := w.run(w.step(0, thing{name: "a", missing: true}), w.step(0, thing{name: "bad", missing: true, fails: true}), w.step(0, thing{name: "c", missing: true}))
	w.wantLog("create a")
	wantResults(t, outcome, "changed failed skipped")
	w.wantCreated(map[string]bool{"a": true, "bad": false, "c": false})
}
