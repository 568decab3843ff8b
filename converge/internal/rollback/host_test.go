package rollback

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
)

const probationLength = 10 * time.Minute

// A host takes a History through whole runs.
type host struct {
	History
	t   *testing.T
	now time.Time
	at  Instant
	// fails says how each revision fails; down, that the source is silent whatever runs.
	fails map[string]Cause
	down  bool
	// breaks names the steps that fail under each revision, and under "*" those that fail under any.
	breaks  map[string]string
	soaking bool
	journal int
}

func newHost(t *testing.T, fails map[string]Cause) *host {
	h := &host{t: t, now: time.Unix(1e9, 0), at: Instant{Boot: "first"}, fails: fails, breaks: map[string]string{}}
	h.run("good", "good")
	return h
}

// outcome is how a run of a revision would go. All have the same steps, and those that they break.
func (h *host) outcome(revision Revision) Run {
	run := Run{Revision: revision, Converged: true, Answered: !h.down, At: h.at, Probation: probationLength, Soaking: h.soaking, Journal: h.journal}
	broken := strings.Fields(h.breaks[revision.ID] + " " + h.breaks["*"] + " " + map[Cause]string{Health: "check.app", Step: "exec.a"}[h.fails[revision.ID]])
	for _, address := range union([]string{"exec.a", "exec.b", "check.app", "check.backup", "service.app"}, broken) {
		if !strings.HasPrefix(address, "exec.") {
			run.Watched = append(run.Watched, address)
		}
		if !slices.Contains(broken, address) {
			run.Passed = append(run.Passed, address)
			continue
		}
		run.Failures = append(run.Failures, Failure{Address: address, Reason: address, Health: !strings.HasPrefix(address, "exec.")})
		run.Cause, run.Converged = Step, run.Converged && strings.HasPrefix(address, "check.")
	}
	if h.fails[revision.ID] == Lifeline {
		run.Cause = Lifeline
	}
	return run
}

// try offers a revision, and returns those that were run. The history then goes through
// JSON, as between two processes.
func (h *host) try(offered string) []string {
	revision := h.Choose(Revision{ID: offered}, h.now, false)
	ran := []string{revision.ID}
	h.journal++
	h.History = h.Begin(revision, revision.ID != "one-way").Judge(h.outcome(revision), h.now)
	for h.MustRollBack() {
		ran = append(ran, h.Good.ID)
		h.History = h.Undone().Judge(h.outcome(h.Good), h.now)
	}
	data, err := json.Marshal(h.History)
	if h.History = (History{}); err != nil || json.Unmarshal(data, &h.History) != nil {
		h.t.Fatalf("cannot store %s: %v", data, err)
	}
	return ran
}

// run offers a revision, and wants these to be run.
func (h *host) run(offered string, want ...string) {
	h.t.Helper()
	if ran := h.try(offered); !slices.Equal(ran, want) {
		h.t.Fatalf("offered %s: ran %q, want %q", offered, ran, want)
	}
}

func (h *host) wait(d time.Duration) { h.now, h.at.Uptime = h.now.Add(d), h.at.Uptime+d.Abs() }

func (h *host) wantUnhealthy(want ...string) {
	h.t.Helper()
	if got := h.Unhealthy(); !slices.Equal(got, want) {
		h.t.Fatalf("the gate would close for %q, want %q", got, want)
	}
}
