package rollback

import (
	"slices"
	"testing"
)

// takeWaiting has the host take revisions under each of which a change waits.
func (h *host) takeWaiting(ids ...string) {
	for _, id := range ids {
		h.journal++
		run := h.outcome(Revision{ID: id})
		run.Waiting = true
		h.History = h.Begin(run.Revision, true).Judge(run, h.now)
	}
}

// fallSilent judges a run after which the source answers only under one revision, and
// wants the host to go back through these.
func (h *host) fallSilent(id, answersUnder string, waits bool, want ...string) {
	h.t.Helper()
	run := h.outcome(Revision{ID: id})
	if h.History = h.Begin(run.Revision, true); !h.NeedsLifeline(run) {
		h.t.Fatalf("%s has no lifeline", id)
	}
	run.Cause, run.Waiting = Lifeline, waits
	var ran []string
	for h.History = h.Judge(run, h.now); h.MustRollBack(); h.History = h.Undone().Judge(run, h.now) {
		ran, run = append(ran, h.Good.ID), h.outcome(h.Good)
		run.Answered, run.Waiting = h.Good.ID == answersUnder, waits
	}
	if !slices.Equal(ran, want) || h.Silent {
		h.t.Fatalf("went back to %q, want %q\n%+v", ran, want, h.History)
	}
}

func TestALateChangeThatCutsTheHostOffTwiceIsCondemned(t *testing.T) {
	h := newHost(t, nil)
	for _, condemned := range []bool{false, true} {
		h.takeWaiting("network")
		if h.fallSilent("network", "good", false, "good"); h.Rejected.Condemned != condemned || !h.Rejected.Blamed() {
			t.Fatalf("%+v", h.Rejected)
		}
	}
}

func TestASilenceGoesBackThroughTheRevisionsUnderWhichTheChangeWaited(t *testing.T) {
	for name, test := range map[string]struct {
		under, answersUnder string
		waits               bool
		back, blamed        []string
	}{
		"made under a good revision":   {"c", "before", false, []string{"b", "a", "before"}, []string{"b", "a"}},
		"made in the run of a new one": {"d", "before", false, []string{"c", "b", "a", "before"}, []string{"c", "b", "a"}},
		"no further than it must":      {"c", "b", false, []string{"b"}, nil},
		"the server is down":           {"c", "", false, []string{"b", "a", "before"}, nil},
		"the change has not been made": {"d", "", true, []string{"c"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, nil)
			h.run("before", "before")
			h.takeWaiting("a", "b", "c")
			h.fallSilent(test.under, test.answersUnder, test.waits, test.back...)
			h.wantUnhealthy(test.blamed...)
			if h.Rejected.Revision.ID != test.under || h.Rejected.Blamed() != (test.answersUnder != "") {
				t.Errorf("%+v", h.Rejected)
			}
		})
	}
}
