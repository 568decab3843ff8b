package rollback

import (
	"testing"
	"time"
)

func TestAnExcusedCrashStartsTheProbationAgain(t *testing.T) {
	at := func(minutes int) Instant { return Instant{Boot: "boot", Uptime: time.Duration(minutes) * time.Minute} }
	run := func(id string, minutes int) Run {
		return Run{Revision: Revision{ID: id}, Converged: true, At: at(minutes), Probation: 10 * time.Minute}
	}
	h := History{}.Judge(run("old", 0), time.Time{}).Judge(run("new", 0), time.Time{})
	h = h.Crashed("service.web", "it died").ProveAgain(at(11)).Judge(run("new", 11), time.Time{})
	if h.MustRollBack() || h.Good.ID != "new" {
		t.Fatalf("the crash still counted: %+v", h)
	}
	if h = h.Crashed("service.web", "it died").Judge(run("new", 20), time.Time{}); !h.MustRollBack() {
		t.Errorf("a second crash, nine minutes later, did not: %+v", h)
	}
}
