package rollback

import (
	"testing"
	"time"
)

func TestBeforeLeavesOutWhatWasRolledBack(t *testing.T) {
	var h History
	run := func(id string, fails bool) {
		r := Run{Revision: Revision{ID: id}, Converged: true, Watched: []string{"check"}, Passed: []string{"check"}, At: Instant{Boot: "1"}, Probation: time.Hour}
		if fails {
			r.Cause, r.Passed, r.Failures = Health, nil, []Failure{{Address: "check", Health: true}}
		}
		if h = h.Begin(r.Revision, true).Judge(r, time.Time{}); h.MustRollBack() {
			h = h.Undone()
		}
	}
	want := func(enforced, previous string) {
		t.Helper()
		if got, _ := h.Before(Revision{ID: enforced}); got.ID != previous {
			t.Errorf("before %s is %q, want %q", enforced, got.ID, previous)
		}
	}
	run("a", false)
	want("a", "")
	want("unconverged", "a")
	run("b", false)
	run("c", true)
	run("b", false)
	want("b", "a")
	run("d", false)
	want("d", "b")
	run("d", true) // in its probation
	run("b", false)
	want("b", "a")
	run("e", false)
	want("e", "b")
}
