package rollback

import (
	"slices"
	"testing"
	"time"
)

func TestAnUnhealthyRevisionIsCondemnedUntilANewerOneComes(t *testing.T) {
	h := newHost(t, map[string]Cause{"bad": Health})
	h.run("bad", "bad", "good")
	h.wait(1000 * time.Hour)
	h.run("bad", "good")
	if got := h.Choose(Revision{ID: "bad"}, h.now, true); got.ID != "bad" {
		t.Errorf("a retry chose %s", got.ID)
	}
	h.run("fix", "fix")
	if h.Good.ID != "fix" || h.Rejected != (Rejection{}) {
		t.Errorf("got %+v", h.History)
	}
}

func TestAnotherFailureGetsThreeTriesWithBackOff(t *testing.T) {
	h := newHost(t, map[string]Cause{"bad": Step})
	h.run("bad", "bad", "good")
	for _, backOff := range []time.Duration{time.Minute, 4 * time.Minute} {
		h.wait(backOff - time.Second)
		h.run("bad", "good")
		h.wait(time.Second)
		h.run("bad", "bad", "good")
	}
	h.wait(1000 * time.Hour)
	h.run("bad", "good")
}

func TestAClockThatIsSetBackDoesNotProlongABackOff(t *testing.T) {
	h := newHost(t, map[string]Cause{"bad": Step})
	h.run("bad", "bad", "good")
	h.wait(-time.Hour)
	h.run("bad", "bad", "good")
}

func TestOnlyASilenceThatTheRollbackEndsCondemns(t *testing.T) {
	h := newHost(t, map[string]Cause{"cut": Lifeline})
	h.down = true
	for range 100 {
		h.run("cut", "cut", "good")
		h.wait(maxBackOff)
	}
	h.down = false
	for range maxCutOffs {
		h.run("cut", "cut", "good")
		h.wait(maxBackOff)
	}
	h.run("cut", "good")
}

func TestAHostWhoseStepsFailGoesBackOnlyForTheLifeline(t *testing.T) {
	h := newHost(t, map[string]Cause{"bad": Step, "bad2": Step, "cut": Lifeline})
	h.fails["good"] = Step
	h.run("good", "good")
	h.run("bad", "bad")
	if !h.NeedsLifeline(h.outcome(Revision{ID: "bad2"})) {
		t.Error("a failing revision that stays need not ask the source")
	}
	h.run("cut", "cut", "good")
	h.run("fix", "fix")
	h.run("bad", "bad", "fix")
}

func TestNoRollbackCrossesARevisionThatForbidsIt(t *testing.T) {
	h := newHost(t, map[string]Cause{"one-way": Step, "bad": Step, "cut": Lifeline})
	h.run("one-way", "one-way")
	h.run("bad", "bad")
	h.run("cut", "cut")
	h.run("fix", "fix")
	h.run("bad", "bad", "fix")
}

func TestANewHostHasNothingToGoBackTo(t *testing.T) {
	h := &host{t: t, fails: map[string]Cause{"bad": Step}}
	h.run("bad", "bad")
	h.run("bad", "bad")
}

func TestWhatIsCutShortIsSeenThrough(t *testing.T) {
	h, bad := newHost(t, map[string]Cause{"bad": Health}), Revision{ID: "bad"}
	undoing := h.Begin(bad, true).Judge(h.outcome(bad), h.now)
	for _, cut := range []History{undoing, undoing.Undone(), undoing.Undone().Withdrawn()} {
		if got := cut.Choose(bad, h.now, true); got != h.Good {
			t.Errorf("in phase %s: chose %s", cut.Phase, got.ID)
		}
	}
	retrying := undoing.Undone().Judge(h.outcome(h.Good), h.now).Begin(bad, true)
	if got := retrying.Choose(bad, h.now, false); got != bad {
		t.Errorf("after half a retry: chose %s", got.ID)
	}
}

func TestAccountsAreHeldUntilAnotherRevisionIsGood(t *testing.T) {
	good, accounts := Revision{ID: "good"}, map[string]string{"changed": "1", "removed": "1", "same": "1"}
	h := History{}.Judge(Run{Revision: good, Converged: true, Accounts: accounts}, time.Time{})
	fail := func(id string, accounts map[string]string, changed ...string) {
		h = h.Begin(Revision{ID: id}, true).Judge(Run{Revision: Revision{ID: id}, Cause: Step, Failures: []Failure{{Address: "exec"}}, Accounts: accounts}, time.Time{})
		h = h.Undone(changed...).Judge(Run{Revision: good, Converged: true}, time.Time{})
	}
	fail("bad", map[string]string{"changed": "2", "same": "1"}, "file")
	fail("worse", accounts)
	if want := []string{"changed", "file", "removed"}; !slices.Equal(h.Held, want) {
		t.Errorf("got %q, want %q", h.Held, want)
	}
	if held := h.Judge(Run{Revision: Revision{ID: "fix"}, Converged: true}, time.Time{}).Held; held != nil {
		t.Errorf("still held: %q", held)
	}
}
