package rollback

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

func TestAFailingHostJudgesEachCheck(t *testing.T) {
	h := newHost(t, nil)
	h.breaks = map[string]string{"*": "check.backup", "c": "check.app", "d": "check.new", "e": "exec.a"}
	h.run("good", "good")
	h.run("b", "b")
	h.run("c", "c", "b")
	h.wantUnhealthy("c")
	h.run("d", "d", "b")
	h.wantUnhealthy("d")
	h.run("e", "e", "b")
}

func TestAHostThatKnowsOnlyThatItFailedKeepsTheNextRevision(t *testing.T) {
	h := newHost(t, map[string]Cause{"b": Health})
	h.History, h.breaks["c"] = History{Good: h.Good}, "check.backup"
	h.run("b", "b")
	h.run("c", "c", "b")
}

func TestAnOutageCondemnsNothing(t *testing.T) {
	h := newHost(t, nil)
	h.run("b", "b")
	h.run("c", "c")
	h.breaks["*"] = "check.app"
	h.run("c", "c", "b", "good")
	for range 10 {
		h.wait(maxBackOff - time.Second)
		h.run("c", "good")
		h.wait(time.Second)
		h.run("c", "c", "good")
		if h.wantUnhealthy(); h.Rejected.Blamed() {
			t.Fatalf("%+v", h.Rejected)
		}
	}
}

func TestAnOutageGoesBackNoFurtherThanItsCheck(t *testing.T) {
	h := newHost(t, nil)
	h.run("b", "b")
	h.run("c", "c")
	h.breaks = map[string]string{"b": "check.since-b", "c": "check.since-b"}
	h.run("c", "c", "b")
	h.run("c", "b")
	h.wantUnhealthy()
}

func TestARevisionIsTriedAgainAsSoonAsItsCheckPasses(t *testing.T) {
	h := newHost(t, nil)
	h.breaks["*"] = "check.app"
	h.run("b", "b", "good")
	h.breaks["*"] = "check.backup"
	h.run("b", "good")
	h.run("b", "b")
}

func TestACheckThatOnlyTheNewRevisionFailsCondemnsItInAnOutageToo(t *testing.T) {
	h := newHost(t, map[string]Cause{"bad": Health})
	h.breaks["*"] = "check.backup"
	h.run("bad", "bad", "good")
	h.wantUnhealthy("bad")
}

func TestACheckThatIsSlowToRecoverDoesNotSendTheHostToAndFro(t *testing.T) {
	h, tries := newHost(t, nil), 0
	for range 60 {
		h.wait(time.Minute)
		if h.Good.ID == "bad" {
			h.breaks["*"] = "check.app"
			tries++
		}
		h.try("bad")
		delete(h.breaks, "*")
	}
	if tries > 7 {
		t.Errorf("%d tries in an hour", tries)
	}
}

func TestAServiceThatDies(t *testing.T) {
	dies := func(h *host) { h.History = h.Crashed("service.app", "it died") }
	t.Run("before a revision arrives is not that one's fault", func(t *testing.T) {
		h := newHost(t, nil)
		dies(h)
		h.run("fix", "fix")
		h.run("fix", "fix")
	})
	t.Run("in a probation ends it, although it runs again", func(t *testing.T) {
		h := newHost(t, nil)
		h.run("b", "b")
		dies(h)
		h.run("b", "b", "good")
		h.wait(crashDoubt)
		h.run("b", "good")
		dies(h)
		h.run("b", "good")
		h.wantUnhealthy("b")
	})
	t.Run("under the fallback too condemns nothing", func(t *testing.T) {
		h := newHost(t, nil)
		h.run("b", "b")
		dies(h)
		h.run("b", "b", "good")
		dies(h)
		h.run("b", "good")
		h.wantUnhealthy()
		h.run("b", "good")
		h.run("b", "b")
	})
	t.Run("all the time does not keep commits away", func(t *testing.T) {
		h := newHost(t, nil)
		for _, revision := range []string{"good", "b", "b", "b"} {
			dies(h)
			h.run(revision, revision)
		}
	})
}

func TestAFullDiskIsNoExcuseForABadRevision(t *testing.T) {
	for _, defect := range []string{"exec.b", "check.app"} {
		for _, keptMeanwhile := range []bool{false, true} {
			h := newHost(t, nil)
			h.breaks["*"] = "exec.a"
			h.run("bad", "bad", "good")
			if h.wait(firstBackOff); keptMeanwhile {
				h.run("bad", "bad")
			}
			h.breaks = map[string]string{"bad": defect}
			h.run("bad", "bad", "good")
		}
	}
}

// Whatever came before, a revision with a defect does not outlast it, one without is never
// condemned, and the host comes to the tip once that is sound and the outages are over.
func TestHistoriesOfDefectsAndOutages(t *testing.T) {
	for seed := range uint64(300) {
		random, h := rand.New(rand.NewPCG(seed, 8)), newHost(t, nil)
		tip, latent := "good", map[string]bool{}
		for i := range 100 {
			switch h.wait(time.Minute); random.IntN(12) {
			case 0, 1:
				tip = fmt.Sprint(i)
				latent[tip] = random.IntN(3) == 0
			case 2:
				h.breaks["*"] = "check.backup"
			case 3, 4:
				delete(h.breaks, "*")
			case 5:
				h.at = Instant{Boot: fmt.Sprint(i)}
			case 6:
				h.now = h.now.Add(time.Duration(random.IntN(48)-24) * time.Hour)
			}
			h.try(tip)
			if h.breaks[h.Good.ID] != "" && (h.Good.ID == tip || h.CanFallBack(h.Good)) {
				t.Fatalf("seed %d: the host stays on %s, which is broken: %+v", seed, h.Good.ID, h.History)
			}
			for _, id := range h.Unhealthy() {
				if !latent[id] {
					t.Fatalf("seed %d: %s is sound, and condemned: %+v", seed, id, h.History)
				}
			}
			if latent[h.Good.ID] {
				h.breaks[h.Good.ID] = "check.app"
			}
		}
		delete(h.breaks, "*")
		h.try(tip)
		h.wait(maxBackOff)
		if h.try(tip); !latent[tip] && h.Good.ID != tip {
			t.Fatalf("seed %d: the host does not come to %s: %+v", seed, tip, h.History)
		}
	}
}
