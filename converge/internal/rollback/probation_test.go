package rollback

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"
)

func TestWhenAProbationEnds(t *testing.T) {
	pass := func(h *host, d time.Duration) {
		h.wait(d)
		h.run("new", "new")
	}
	for name, test := range map[string]struct {
		before    func(*host)
		rollsBack bool
	}{
		"not a second early":              {func(h *host) { pass(h, probationLength-time.Second) }, true},
		"on time":                         {func(h *host) { pass(h, probationLength) }, false},
		"not without a run":               {func(h *host) { h.wait(24 * time.Hour) }, true},
		"not for a date that jumps ahead": {func(h *host) { h.now = h.now.AddDate(1, 0, 0); pass(h, 0) }, true},
		"although the date is set back":   {func(h *host) { pass(h, -probationLength) }, false},
		"not for a reboot":                {func(h *host) { h.at = Instant{"second", time.Hour}; pass(h, 0); pass(h, time.Minute) }, true},
		"in time after a reboot":          {func(h *host) { h.at = Instant{"second", 0}; pass(h, 0); pass(h, probationLength) }, false},
		"not while the host soaks":        {func(h *host) { h.soaking = true; pass(h, time.Hour) }, true},
		"not in a run that skips the checks": {func(h *host) {
			h.wait(time.Hour)
			h.History = h.Judge(Run{Revision: h.Good, Cause: Step, Failures: []Failure{{Address: "exec.a"}}, Unchecked: true, At: h.at}, h.now)
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, nil)
			h.run("new", "new")
			test.before(h)
			h.breaks["new"] = "check.app"
			if ran := h.try("new"); slices.Contains(ran, "good") != test.rollsBack || h.Rejected.Condemned != test.rollsBack {
				t.Errorf("ran %q, and came to %+v", ran, h.History)
			}
		})
	}
}

func TestASkippedCheckKeepsNoServiceOnProbation(t *testing.T) {
	for _, converged := range []bool{true, false} {
		for failure, rollsBack := range map[string]bool{"service.app": false, "check.app": true} {
			h := newHost(t, nil)
			if !converged {
				h.breaks["*"] = "exec.a"
				h.run("good", "good")
			}
			h.run("new", "new")
			h.wait(probationLength)
			h.breaks["*"] = "exec.a"
			run := h.outcome(Revision{ID: "new"})
			run.Passed, run.Unjudged, run.Unchecked = []string{"service.app"}, []string{"check.app", "check.backup"}, true
			h.History, h.breaks["new"] = h.Judge(run, h.now), failure
			if ran := h.try("new"); slices.Contains(ran, "good") != rollsBack {
				t.Errorf("converged %t, and %s failed: ran %q", converged, failure, ran)
			}
		}
	}
}

func TestWaitingOutAProbationChangesNothing(t *testing.T) {
	h := newHost(t, nil)
	h.run("new", "new")
	before := h.History
	h.wait(time.Minute)
	if h.run("new", "new"); !reflect.DeepEqual(h.History, before) {
		t.Errorf("%+v became %+v", before, h.History)
	}
}

func TestOnlyHealthCountsInAProbation(t *testing.T) {
	h := newHost(t, nil)
	h.run("new", "new")
	h.breaks["new"] = "exec.a"
	h.run("new", "new")
	h.breaks["new"] = "exec.a service.app"
	h.run("new", "new", "good")
}

func TestAFallbackIsStillOnItsOwnProbation(t *testing.T) {
	h := newHost(t, nil)
	h.run("b", "b")
	h.run("c", "c")
	h.breaks["c"] = "check.app"
	h.run("c", "c", "b")
	h.wantUnhealthy("c")
	h.breaks["b"] = "check.backup"
	h.run("c", "b", "good")
	h.wantUnhealthy("c", "b")
	h.run("b", "good")
}

func TestAFallbackIsJudgedInTheRunThatGoesBackToIt(t *testing.T) {
	h := newHost(t, map[string]Cause{"c": Step})
	h.run("b", "b")
	h.breaks["b"] = "check.app"
	h.run("c", "c", "b", "good")
	h.wantUnhealthy("b")
}

func TestOneSilenceCountsOnceHoweverFarTheHostGoesBack(t *testing.T) {
	h := newHost(t, map[string]Cause{"c": Lifeline})
	h.run("b", "b")
	h.breaks["b"] = "check.app"
	if h.run("c", "c", "b", "good"); h.Rejected.CutOffs != 1 || h.Rejected.Condemned {
		t.Errorf("got %+v", h.Rejected)
	}
}

func TestARollbackGoesPastEachRevisionWithTheDefect(t *testing.T) {
	h := newHost(t, nil)
	for _, revision := range []string{"b", "c", "d"} {
		h.run(revision, revision)
	}
	h.breaks["c"], h.breaks["d"] = "check.app", "check.app"
	h.run("d", "d", "c", "b")
	h.wantUnhealthy("d", "c")
	h.run("d", "b")
}

func TestProbationsAreBoundedAndNeverLeadInACircle(t *testing.T) {
	h := newHost(t, nil)
	for i := range 3 * maxProbations {
		h.try(fmt.Sprint(i))
	}
	if len(h.Probations) != maxProbations {
		t.Errorf("%d probations", len(h.Probations))
	}
	h.run("27", "27")
	h.breaks["*"] = "check.app"
	h.run("27", "27", "29", "28")
}

func TestALateRollbackHoldsAccounts(t *testing.T) {
	h := newHost(t, nil)
	h.Accounts, h.Held = map[string]string{"changed": "1", "removed": "1", "same": "1"}, []string{"from before"}
	run := h.outcome(Revision{ID: "new"})
	run.Accounts = map[string]string{"changed": "2", "same": "1", "added": "1"}
	h.History, h.breaks["new"] = h.Judge(run, h.now), "check.app"
	h.run("new", "new", "good")
	if want := []string{"changed", "from before", "removed"}; !slices.Equal(h.Held, want) {
		t.Errorf("got %q, want %q", h.Held, want)
	}
}

func TestWithRollbackOffALateFailureOnlyClosesTheGate(t *testing.T) {
	h := newHost(t, nil)
	h.run("b", "b")
	h.run("one-way", "one-way")
	h.breaks["one-way"] = "check.app"
	h.run("one-way", "one-way")
	h.wantUnhealthy("one-way")
	delete(h.breaks, "one-way")
	h.run("one-way", "one-way")
	h.wantUnhealthy()

	h.run("c", "c")
	h.breaks["*"] = "check.app"
	h.run("c", "c", "one-way")
	h.wantUnhealthy()
}
