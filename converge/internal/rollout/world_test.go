package rollout

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
)

// A scenario is a fleet and what happens to it. Every host runs once a minute.
type scenario struct {
	seed  uint64
	rings []simRing
	// Faults stop after troubled, and pushes after pushing, which may be the whole length.
	length, troubled, pushing time.Duration
	pushEvery                 time.Duration
	// bad and urgent are the shares of commits that break hosts, and that skip the gates.
	bad, urgent float64
	// late is the share of defects that show only in a soak, and blackouts how many minutes
	// in a hundred begin an outage that fails every revision's check.
	late      float64
	blackouts int
	// halts says that an operator halts the rollout now and then while there is trouble.
	halts bool
}

type simRing struct {
	Policy
	hosts int
}

type simCommit struct {
	Commit
	pushed time.Duration
	// defect is 0 for a sound revision, and otherwise breaks each host whose number it divides.
	defect int
	// onset, if set, is how long a host runs the revision before the defect shows, for a minute.
	onset time.Duration
	// revertedAt is the index of the commit that took its defect back, or 0.
	revertedAt int
}

type simHost struct {
	Host
	number  int
	policy  Policy
	history rollback.History
	// running indexes the commits, and is -1 on a new host.
	running int
	boot    Instant
	booted  time.Duration
	// skew is how wrong the host's date is.
	skew                time.Duration
	deadTill, pauseTill time.Duration
	pauses              int
	// served is the true time for which it has run its revision unpaused, and lastRun
	// when it last did so.
	served, lastRun time.Duration
	// first is the commit that it began with, which has no fallback.
	first  int
	tookAt time.Duration
	// free says that its last run failed, or was of a revision that it had gone back to.
	free, wentBack bool
	// broke holds the revisions whose defect has shown here.
	broke map[int]bool
}

type ringRevision struct {
	ring     string
	revision int
}

// A world runs the real Gate, Publish and rollback decisions, and judges them by
// its own record of what truly happened, never by the marks.
type world struct {
	scenario
	t *testing.T
	// plot draws the commits and the outages, which are thus the same for a fleet of any size.
	plot, random *rand.Rand
	now          time.Duration
	commits      []simCommit
	// newestFirst is the history, and index finds a revision in commits.
	newestFirst  []Commit
	index        map[string]int
	hosts        []*simHost
	bucket       *memoryBucket
	downTill     time.Duration
	blackoutTill time.Duration
	faulted      bool
	operator     simOperator

	soaked map[ringRevision]map[int]bool
	// failed holds the failures that a host had the chance to tell the bucket of.
	failed map[ringRevision]bool
	tally  struct{ runs, moves, refusals, reverts, deaths, outages, busiestRun, lateRollbacks, afterPass, blackouts, reprieves int }
}

func simulate(t *testing.T, s scenario) *world {
	w := &world{
		scenario: s, t: t, now: time.Second, plot: rand.New(rand.NewPCG(s.seed, 1)), random: rand.New(rand.NewPCG(s.seed, 0)),
		index: map[string]int{}, bucket: newMemoryBucket(),
		soaked: map[ringRevision]map[int]bool{}, failed: map[ringRevision]bool{},
	}
	w.bucket.fault = func() bool {
		down := w.now < w.downTill || w.now < w.troubled && w.random.IntN(200) == 0
		w.faulted = w.faulted || down
		return down
	}
	var bySecond [60][]*simHost
	for _, ring := range s.rings {
		for range ring.hosts {
			h := &simHost{number: len(w.hosts), policy: ring.Policy, running: -1, boot: Instant{Boot: "0"}, skew: w.anySkew(), broke: map[int]bool{}}
			h.Host = Host{Name: fmt.Sprintf("%s%d", ring.Ring, h.number), Memory: &Memory{}, Bucket: w.bucket}
			second := w.random.IntN(60)
			w.hosts, bySecond[second] = append(w.hosts, h), append(bySecond[second], h)
		}
	}
	w.push()
	for nextPush := s.pushEvery; w.now < s.length; w.now += time.Second {
		w.bucket.now = w.bucket.now.Add(time.Second)
		if w.now >= nextPush && w.now < s.pushing {
			w.push()
			nextPush += s.pushEvery/2 + upTo(w.plot, s.pushEvery)
		}
		if w.now < s.troubled && w.now > 5*time.Minute && w.plot.IntN(2400) == 0 {
			w.downTill = min(w.now+upTo(w.plot, 20*time.Minute), s.troubled)
			w.tally.outages++
		}
		if s.blackouts > 0 && w.now < s.troubled && w.now > 5*time.Minute && w.plot.IntN(6000) < s.blackouts {
			w.blackoutTill = min(w.now+upTo(w.plot, 8*time.Minute), s.troubled)
			w.tally.blackouts++
		}
		w.operate()
		for _, h := range bySecond[w.now/time.Second%60] {
			w.trouble(h)
			w.run(h)
		}
	}
	return w
}

func upTo(random *rand.Rand, d time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(d)))
}

func (w *world) anySkew() time.Duration { return upTo(w.random, 48*time.Hour) - 24*time.Hour }

// push adds a commit. A defect stays in the later ones until one fixes or reverts it.
func (w *world) push() {
	n := len(w.commits)
	c := simCommit{Commit: Commit{Revision: fmt.Sprintf("%016x%024d", w.plot.Uint64(), n)}, pushed: w.now}
	switch troubled := w.now < w.troubled && n > 0; {
	case n > 0 && w.commits[n-1].defect > 0 && troubled && w.plot.IntN(4) > 0:
		c.defect, c.onset = w.commits[n-1].defect, w.commits[n-1].onset
	case n > 0 && w.commits[n-1].defect > 0 && w.plot.IntN(2) == 0: // a fix
	case n > 0 && w.commits[n-1].defect > 0:
		for i := n - 1; w.commits[i].defect > 0; i-- {
			w.commits[i].revertedAt, c.Reverts = n, []string{w.commits[i].Revision}
		}
		w.tally.reverts++
	case troubled && w.plot.Float64() < w.bad:
		c.defect = 1 + w.plot.IntN(3)
		if w.plot.Float64() < w.late {
			c.onset = time.Second + upTo(w.plot, 9*time.Minute)
		}
	case troubled:
		c.Now = w.plot.Float64() < w.urgent
	}
	w.commits, w.index[c.Revision] = append(w.commits, c), n
	w.newestFirst = slices.Insert(w.newestFirst[:min(n, 249)], 0, c.Commit)
}

// trouble kills, reboots and pauses hosts, and sets their dates.
func (w *world) trouble(h *simHost) {
	if w.now >= w.troubled || w.now < h.deadTill {
		return
	}
	switch w.random.IntN(400) {
	case 0:
		h.deadTill = min(w.now+upTo(w.random, 2*time.Hour), w.troubled)
		// The first hosts come back, so that every ring keeps its min_hosts.
		if h.number >= 100 && w.random.IntN(4) == 0 {
			h.deadTill = w.length
		}
		h.boot.Boot, h.booted, h.lastRun = fmt.Sprint(h.deadTill), h.deadTill-upTo(w.random, time.Hour), 0
		w.tally.deaths++
	case 1:
		h.pauseTill, h.pauses = min(w.now+upTo(w.random, 30*time.Minute), w.troubled), h.pauses+1
	case 2, 3:
		h.skew = w.anySkew()
	}
}

// run is one run of the agent, as the package converge makes it.
func (w *world) run(h *simHost) {
	if w.now < h.deadTill {
		return
	}
	before := w.bucket.total()
	w.faulted = false
	run := Run{At: Instant{h.boot.Boot, w.now - h.booted}, Policy: h.policy, Pauses: h.pauses, Paused: w.now < h.pauseTill}
	report := Report{Result: Paused}
	if run.Paused {
		h.lastRun = 0
	} else {
		w.enforce(h, &run, &report)
	}
	_ = h.Publish(w.t.Context(), run, report, func() json.RawMessage { return nil })
	for revision := range h.broke {
		if !w.faulted && !run.Paused && len(h.Memory.Owed) == 0 {
			w.failed[ringRevision{h.policy.Ring, revision}] = true
			delete(h.broke, revision)
		}
	}
	w.tally.runs++
	w.tally.busiestRun = max(w.tally.busiestRun, w.bucket.total()-before)
}

func (w *world) enforce(h *simHost, run *Run, report *Report) {
	q := Question{At: run.At, Tip: w.newestFirst[0].Revision, Policy: h.policy, History: w.history, Usable: func(string) bool { return true }}
	if h.running >= 0 {
		q.Running = w.commits[h.running].Revision
	}
	offered, held := h.Gate(w.t.Context(), q)
	if report.Result, report.Held = "failed", held; offered == "" {
		return
	}
	if held != nil && held.Kind == HoldHalted {
		w.operator.heldRuns++
	}
	if held != nil && held.Kind == HoldFailed {
		w.tally.refusals++
	}
	date := w.bucket.now.Add(h.skew)
	revision := h.history.Choose(rollback.Revision{ID: offered}, date, false)
	if revision.ID != q.Running {
		w.judgeMove(h, w.index[revision.ID])
	}
	h.history = h.history.Begin(revision, true)
	w.judge(h, revision, *run, date)
	for h.history.MustRollBack() {
		revision, h.history = h.history.Good, h.history.Undone()
		w.judge(h, revision, *run, date)
	}
	run.Revision, run.Working, run.Unwell = revision.ID, h.history.Healthy, !h.history.Healthy
	run.RolledBack, run.Unhealthy = h.history.Rejected != rollback.Rejection{}, h.history.Unhealthy()
	if h.history.Rejected.Blamed() {
		run.Rejected = h.history.Rejected.Revision.ID
	}
	for _, id := range run.Unhealthy {
		if w.commits[w.index[id]].defect == 0 {
			w.t.Fatalf("seed %d, at %s: %s has condemned commit %d, which is sound", w.seed, w.now, h.Name, w.index[id])
		}
	}
	report.Revision, report.Working = run.Revision, run.Working
	if run.Rejected != "" {
		report.Result, report.Rejected = "rolled_back", &Rejection{Revision: run.Rejected}
	} else if run.Working {
		report.Result = "converged"
	}
	w.recordSoak(h, w.index[revision.ID], run.Working)
}

// judge runs a revision, whose one check fails for its defect or in a blackout.
func (w *world) judge(h *simHost, revision rollback.Revision, at Run, date time.Time) {
	index, before := w.index[revision.ID], h.history
	broken, blackout := w.shows(h, index), w.now < w.blackoutTill
	run := rollback.Run{
		Revision: revision, Converged: true, Watched: []string{"check"}, Passed: []string{"check"},
		At: rollback.Instant(at.At), Probation: max(10*time.Minute, h.policy.Soak),
	}
	if broken || blackout {
		run.Cause, run.Passed, run.Failures = rollback.Health, nil, []rollback.Failure{{Address: "check", Health: true}}
	}
	if at.Revision, at.Working = revision.ID, run.Cause == rollback.None; revision != before.Good || len(before.Probations) > 0 {
		run.Soaking = h.Memory.Soaking(at)
	}
	h.history = before.Judge(run, date)
	if before.Rejected.Waiting && !h.history.Rejected.Waiting && revision == before.Good {
		w.tally.reprieves++
	}
	// A host that was well has no excuse for a defect that shows before the end of its soak.
	soaked := index == h.running && (h.wentBack || index == h.first || h.served >= h.policy.Soak && w.now-h.tookAt > 10*time.Minute || w.commits[index].Now)
	if !broken || blackout || !before.Healthy || before.Phase != rollback.Steady || soaked {
		return
	}
	if !h.history.MustRollBack() {
		w.t.Fatalf("seed %d, at %s: %s stays on commit %d, which has failed there: %+v", w.seed, w.now, h.Name, index, before)
	}
	if fallback := w.index[h.history.Good.ID]; !w.shows(h, fallback) {
		h.broke[index] = true
	}
	if revision == before.Good {
		w.tally.lateRollbacks++
		w.tally.afterPass += len(h.Memory.Soak.Passed)
	}
}

// shows reports whether a commit's defect fails the host's check now.
func (w *world) shows(h *simHost, index int) bool {
	commit := w.commits[index]
	if commit.defect == 0 || h.number%commit.defect != 0 {
		return false
	}
	return commit.onset == 0 || index == h.running && h.lastRun > 0 && h.served < commit.onset && commit.onset <= h.served+w.now-h.lastRun
}

func (w *world) history(since string) []Commit {
	if at, ok := w.index[since]; ok {
		return w.newestFirst[:min(len(w.commits)-at, len(w.newestFirst))]
	}
	return w.newestFirst
}

func (w *world) recordSoak(h *simHost, revision int, working bool) {
	if h.running < 0 {
		h.first = revision
	}
	if !working && h.served < h.policy.Soak {
		h.served = 0
	}
	if revision != h.running {
		h.running, h.served, h.wentBack, h.tookAt = revision, 0, revision < h.running, w.now
	} else if working && h.lastRun > 0 {
		h.served += w.now - h.lastRun
	}
	h.lastRun, h.free = w.now, !working || h.wentBack
	if key := (ringRevision{h.policy.Ring, revision}); working && h.served >= h.policy.Soak && len(w.soaked[key]) < maxPasses {
		if w.soaked[key] == nil {
			w.soaked[key] = map[int]bool{}
		}
		w.soaked[key][h.number] = true
	}
}

// judgeMove holds the promises of a ring against one host's move to a revision.
func (w *world) judgeMove(h *simHost, to int) {
	w.tally.moves++
	commit, gate := w.commits[to], ringRevision{h.policy.After, to}
	fault := ""
	switch {
	case to < h.running:
		fault = "which is backwards"
	case commit.Now:
	case w.operator.halted && h.policy.After != "":
		fault = "while the rollout was halted"
	case h.running >= 0 && h.served < h.policy.Soak && !w.commits[h.running].Now && !h.free:
		fault = "before the end of its soak"
	case commit.revertedAt > 0 && (h.running < 0 || w.commits[h.running].revertedAt != commit.revertedAt):
		fault = "which was reverted"
	case h.policy.After == "" || to == 0:
	case w.failed[gate]:
		fault = "which had failed in ring " + gate.ring
	case len(w.soaked[gate]) < h.policy.MinHosts && h.running >= 0:
		fault = "which too few hosts had soaked"
	}
	if fault != "" {
		w.t.Fatalf("seed %d, at %s: %s went from commit %d to %d, %s", w.seed, w.now, h.Name, h.running, to, fault)
	}
}

// temptations counts the revisions that only a failure kept from a later ring.
func (w *world) temptations() (n int) {
	for _, ring := range w.rings {
		for revision, commit := range w.commits {
			if key := (ringRevision{ring.After, revision}); w.failed[key] && len(w.soaked[key]) >= ring.MinHosts && commit.revertedAt == 0 {
				n++
			}
		}
	}
	return n
}

// wantNoStarving wants every live host to have all that was pushed before the last lag.
func (w *world) wantNoStarving(lag time.Duration) {
	w.t.Helper()
	for _, h := range w.hosts {
		if next := h.running + 1; h.deadTill < w.length && next < len(w.commits) && w.commits[next].pushed < w.now-lag {
			w.t.Fatalf("seed %d: %s is still on commit %d of %d, %s after the next was pushed", w.seed, h.Name, h.running, len(w.commits), w.now-w.commits[next].pushed)
		}
	}
}
