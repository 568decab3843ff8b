package rollout

import (
	"slices"
	"time"
)

// A Soak is how long the host has run a revision well.
type Soak struct {
	Revision string `json:"revision"`
	// Under is the policy by which the revision was taken. It goes on binding, so
	// that a commit cannot cut its own soak short.
	Under Policy `json:"under,omitzero"`
	// Skip is set for a revision with "Hpt-Rollout: now", or with files that the host has passed.
	Skip bool `json:"skip,omitempty"`
	// Resumed is set for a revision that a late rollback has gone back to. The ring has
	// moved on from it, so the host neither waits on it nor passes it.
	Resumed bool          `json:"resumed,omitempty"`
	Served  time.Duration `json:"served,omitempty"`
	// Passing says that the last run that was not paused counted. Last is when
	// that was, unless a pause came after it, and Pauses is Run.Pauses as of then.
	Passing bool    `json:"passing,omitempty"`
	Last    Instant `json:"last,omitzero"`
	Pauses  int     `json:"pauses,omitempty"`
	// Passed lists the rings for which the pass has been queued.
	Passed []string `json:"passed,omitempty"`
}

// A Run is what rollout needs to know of one run.
type Run struct {
	At Instant
	// Revision is the one enforced, Policy is its policy, and Working says that
	// it converged with every check passing.
	Revision string
	Policy   Policy
	Working  bool
	// Unwell says that a check or a service failed.
	Unwell bool
	// Waiting says that a disruptive change of the revision's own has yet to be made.
	Waiting bool
	// Paused is a pause of the whole host, and StepsPaused one of some steps.
	// Pauses is a number that changes with every pause and resume.
	Paused, StepsPaused bool
	Pauses              int
	ReportOnly          bool
	// Rejected is a newer revision that the host has tried and given up.
	Rejected string
	// RolledBack says that Revision stands in for a newer one, whoever was at fault.
	RolledBack bool
	// Unhealthy are the revisions that are known to have broken a check or a service.
	Unhealthy []string
}

func (s Soak) left(policy Policy) time.Duration {
	if s.Skip || s.Resumed {
		return 0
	}
	return max(max(s.Under.Soak, policy.Soak)-s.Served, 0)
}

// holds reports whether the host must stay on the revision. One on which the
// revision does not pass could never finish, and must be free to take the fix.
func (s Soak) holds(running string, policy Policy) bool {
	return s.Revision == running && s.Passing && s.left(policy) > 0
}

// observe takes a run into account, and queues the marks that it earns.
func (m *Memory) observe(run Run) {
	if run.Paused || run.Revision == "" {
		m.Soak.Last = Instant{}
		m.Soak.Passing = m.Soak.Passing && run.Paused
		return
	}
	if m.Runs.Revision != run.Revision {
		m.Runs = Lineage{Revision: run.Revision}
	}
	if m.Taken.Revision == run.Revision {
		m.Runs = m.Taken.Lineage
	}
	before := m.Policy
	if m.Policy = run.Policy; run.ReportOnly {
		m.Soak = Soak{}
		return
	}
	if m.Soak.Revision != run.Revision {
		m.Soak = Soak{
			Revision: run.Revision, Under: before, Skip: m.Taken.Revision == run.Revision && (m.Taken.Now || m.Taken.Restores),
			Resumed: run.RolledBack && m.Soak.Revision != "",
		}
	}
	m.Soak.advance(run)
	m.oweFailures(run)
	if !m.Soak.Passing || m.Soak.Resumed || m.Soak.left(run.Policy) > 0 {
		return
	}
	m.rememberPass(run.Revision)
	if m.Failed == run.Revision {
		m.Failed = "" // the pass withdraws that mark, so another failure needs another
	}
	// When a commit renames the ring, those who wait still know it by its old name.
	for _, ring := range []string{m.Soak.Under.Ring, run.Policy.Ring} {
		if ring != "" && !slices.Contains(m.Soak.Passed, ring) {
			m.Soak.Passed = append(slices.Clip(m.Soak.Passed), ring)
			m.owe(Mark{ring, run.Revision, VerdictPassed})
		}
	}
}

func (m *Memory) oweFailures(run Run) {
	if run.Rejected != "" {
		m.distrust(run.Rejected)
	}
	for _, revision := range run.Unhealthy {
		m.distrust(revision)
	}
	if slices.Contains(run.Unhealthy, run.Revision) {
		m.Soak.Served, m.Soak.Passed = 0, nil // only a whole soak can make up for it
	}
	if run.Policy.Ring == "" {
		return
	}
	// Any other failure says something of the revision only if the one before still works.
	if run.Rejected != "" && run.Rejected != m.Failed && run.Working {
		m.Failed = run.Rejected
		m.owe(Mark{run.Policy.Ring, run.Rejected, VerdictFailed})
	}
	for _, revision := range run.Unhealthy {
		if !slices.Contains(m.Unhealthy, revision) {
			m.owe(Mark{run.Policy.Ring, revision, VerdictFailed})
		}
	}
	m.Unhealthy = run.Unhealthy
}

// Soaking reports whether the host will still be soaking the run's revision after that run.
func (m *Memory) Soaking(run Run) bool {
	after := *m
	after.observe(run)
	return after.Soak.left(run.Policy) > 0
}

// advance counts the time between two passing runs with no pause in between. A failed
// check that leaves the host on the revision starts the count again.
func (s *Soak) advance(run Run) {
	s.Passing = run.Working && !run.StepsPaused && !run.Waiting
	if run.Unwell && s.left(run.Policy) > 0 {
		s.Served = 0
	}
	if passed, known := run.At.since(s.Last); known && s.Passing && s.Pauses == run.Pauses {
		s.Served += passed
	}
	s.Last, s.Pauses = Instant{}, 0
	if s.Passing && s.left(run.Policy) > 0 {
		s.Last, s.Pauses = run.At, run.Pauses
	}
}
