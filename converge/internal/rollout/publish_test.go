package rollout

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

// publish passes the memory through JSON, as between two processes.
func publish(t *testing.T, h *Host, run Run) {
	_ = h.Publish(t.Context(), run, Report{Result: "converged", Revision: run.Revision}, func() json.RawMessage { return nil })
	data, err := json.Marshal(h.Memory)
	if h.Memory = new(Memory); err != nil || json.Unmarshal(data, h.Memory) != nil {
		t.Fatal(err)
	}
}

func marksIn(b *memoryBucket, ring string) string {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(b.objects[RingPrefix(ring)])), func(key string) bool { return key == stampKey(ring) })
	return strings.ReplaceAll(strings.Join(keys, " "), RingPrefix(ring), "")
}

func TestSoakCountsUnpausedPassingTime(t *testing.T) {
	// One run a minute: "." passes, "x" fails a step, "c" a check, "p" is paused, "s" has a paused step,
	// "e" follows a pause and a resume, and "r" a reboot.
	for runs, want := range map[string]int{"....": 3, "..x..": 2, "..p..": 2, "..s..": 2, "..e.": 2, "..r.": 2, "xxxx": 0, "...c..": 1} {
		h := &Host{Memory: &Memory{}}
		run := Run{At: Instant{Boot: "1"}, Revision: "a", Policy: Policy{Ring: "c", Soak: time.Hour}}
		for _, kind := range runs {
			run.At.Uptime += time.Minute
			run.Working, run.Paused, run.StepsPaused = kind != 'x' && kind != 'c', kind == 'p', kind == 's'
			run.Unwell = kind == 'c'
			switch kind {
			case 'e':
				run.Pauses += 2
			case 'r':
				run.At = Instant{"2", 5 * time.Hour}
			}
			publish(t, h, run)
		}
		if got := h.Memory.Soak.Served; got != time.Duration(want)*time.Minute {
			t.Errorf("%s: soaked %s, want %d minutes", runs, got, want)
		}
	}
}

func TestCommitCannotCutItsOwnSoakOrStrandItsRing(t *testing.T) {
	b := newMemoryBucket()
	h := &Host{Name: "me", Bucket: b, Memory: &Memory{Policy: Policy{Ring: "old", Soak: time.Minute}}}
	run := Run{At: Instant{Boot: "1"}, Revision: "b", Policy: Policy{Ring: "new"}, Working: true}
	if publish(t, h, run); len(b.objects) > 0 {
		t.Fatalf("marked at once: %v", b.objects)
	}
	run.At.Uptime += time.Minute
	if publish(t, h, run); marksIn(b, "old") != "b/passed/me" || marksIn(b, "new") != "b/passed/me" {
		t.Errorf("marks: %v", b.objects)
	}
}

func TestFailureIsMarkedOnlyBesideSuccessAndWithdrawnByAPass(t *testing.T) {
	b := newMemoryBucket()
	h, policy := &Host{Name: "me", Bucket: b, Memory: &Memory{}}, Policy{Ring: "c"}
	for _, step := range []struct {
		run  Run
		want string
	}{
		{Run{Revision: "a", Rejected: "b"}, ""},
		{Run{Revision: "a", Rejected: "b", Working: true, ReportOnly: true}, ""},
		{Run{Revision: "a", Rejected: "b", Working: true}, "a/passed/me b/failed/me"},
		{Run{Revision: "b", Working: true}, "a/passed/me b/passed/me"},
		{Run{Revision: "a", Rejected: "b", Working: true}, "a/passed/me b/failed/me b/passed/me"},
	} {
		step.run.Policy = policy
		if publish(t, h, step.run); marksIn(b, "c") != step.want {
			t.Fatalf("after %+v: %q, want %q", step.run, marksIn(b, "c"), step.want)
		}
	}
}

func TestALateRollbackClosesTheGateAndHoldsNothingUp(t *testing.T) {
	b := newMemoryBucket()
	h, policy := &Host{Name: "me", Bucket: b, Memory: &Memory{}}, Policy{Ring: "c", Soak: time.Minute}
	for minute, revision := range []string{"a", "a", "b", "b", "c"} {
		publish(t, h, Run{At: Instant{"1", time.Duration(minute) * time.Minute}, Revision: revision, Policy: policy, Working: true})
	}
	// Another check fails all along, so the host is not Working.
	publish(t, h, Run{Revision: "a", Policy: policy, RolledBack: true, Rejected: "c", Unhealthy: []string{"c", "b"}})
	if got, want := marksIn(b, "c"), "a/passed/me b/failed/me b/passed/me c/failed/me"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if publish(t, h, Run{Revision: "a", Policy: policy, RolledBack: true, Working: true}); h.Memory.Soak.holds("a", policy) {
		t.Error("the fix has to wait for another soak of the fallback")
	}
}

func TestOnlyAWholeSoakMakesUpForAFailureThatStayed(t *testing.T) {
	b := newMemoryBucket()
	h := &Host{Name: "me", Bucket: b, Memory: &Memory{}}
	for minute, want := range []string{"", "a/passed/me", "a/failed/me a/passed/me", "a/failed/me a/passed/me", "a/passed/me"} {
		run := Run{At: Instant{"1", time.Duration(minute) * time.Minute}, Revision: "a", Policy: Policy{Ring: "c", Soak: time.Minute}, Working: minute != 2}
		if !run.Working {
			run.Unhealthy = []string{"a"}
		}
		if publish(t, h, run); marksIn(b, "c") != want {
			t.Fatalf("in minute %d: %q, want %q", minute, marksIn(b, "c"), want)
		}
	}
}

func TestAnotherBucketIsToldAgain(t *testing.T) {
	h := &Host{Name: "me", Memory: &Memory{}}
	for _, destination := range []string{"old", "new"} {
		b := newMemoryBucket()
		h.Bucket, h.Destination = b, destination
		publish(t, h, Run{At: Instant{Boot: "1"}, Revision: "a", Policy: Policy{Ring: "c"}, Working: true, Rejected: "b"})
		if marksIn(b, "c") != "a/passed/me b/failed/me" || len(b.reports) != 1 {
			t.Errorf("%s has %q and %d reports", destination, marksIn(b, "c"), len(b.reports))
		}
	}
}

func TestHeartbeatIsHourlyAndFollowsAReboot(t *testing.T) {
	b := newMemoryBucket()
	h := &Host{Name: "me", Bucket: b, Memory: &Memory{}}
	for minute := range 121 {
		publish(t, h, Run{At: Instant{"1", time.Duration(minute) * time.Minute}, Revision: "a"})
	}
	publish(t, h, Run{At: Instant{"2", 121 * time.Minute}, Revision: "a"})
	if report, err := ParseReport(b.reports["hosts/me.json"]); err != nil || report.Revision != "a" || b.total() != 4 {
		t.Errorf("%d requests, %+v, %v", b.total(), report, err)
	}
}

func TestMarksStayBoundedAndKeepWhatGatesNeed(t *testing.T) {
	b := newMemoryBucket()
	mark := func(host, revision int, verdict Verdict) {
		b.now = b.now.Add(time.Second)
		h := Host{Name: fmt.Sprint(host), Bucket: b}
		if err := h.mark(t.Context(), Mark{"c", fmt.Sprint("r", revision), verdict}, Instant{}); err != nil {
			t.Fatal(err)
		}
	}
	for host := range 150 {
		mark(host, 0, VerdictPassed)
	}
	for revision := 1; revision <= 300; revision++ {
		for host := range 3 {
			mark(host, revision, []Verdict{VerdictFailed, VerdictPassed, VerdictFailed}[host])
		}
	}
	mark(9, 100, VerdictPassed) // a straggler
	marks, _ := b.Marks(t.Context(), "c")
	if len(marks["r0"].Passed) != maxPasses || len(marks["r100"].Failed) == 0 || marks["r1"].judged() || b.longestListing > 500 {
		t.Errorf("listing of %d; r0 %v, r1 %v, r100 %v", b.longestListing, marks["r0"], marks["r1"], marks["r100"])
	}
}
