package engine

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
)

func disruptive(s *desired.Step) *desired.Step {
	s.Disruptive = true
	return s
}

func TestAWindowThatClosesBetweenTwoTriesHidesNoFailure(t *testing.T) {
	w := newWorld(t)
	wait := ""
	w.options.Admit = func() (answer string) {
		answer, wait = wait, "the window has closed"
		return answer
	}
	upgrade := disruptive(w.step(0, thing{name: "upgrade", fails: true}))
	upgrade.Retries, upgrade.ContinueOnFailure = 1, true
	outcome := w.run(upgrade, disruptive(w.step(0, thing{name: "next"})))
	wantResults(t, outcome, "failed held")
	if outcome.Well {
		t.Error("the host would give its lease back")
	}
}

func TestARollbackTakesNoWaitingNeighbourIntoItsBatch(t *testing.T) {
	w := batching(t)
	back, upgrade := disruptive(w.step(0, thing{name: "back"})), disruptive(w.step(0, thing{name: "upgrade"}))
	w.options = Options{Restoring: true, RolledBack: []string{Target(back)}, Admit: func() string { return "the window is closed" }}
	wantResults(t, w.run(back, upgrade), "changed held")
	w.wantLog("update back")
}
