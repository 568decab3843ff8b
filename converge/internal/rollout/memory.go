package rollout

import (
	"slices"
	"time"
)

// maxOwed bounds the marks that wait for the bucket to come back.
const maxOwed = 100

// An Instant is a reading of the monotonic clock, which no change of the date
// moves. It compares only with others of the same boot.
type Instant struct {
	Boot   string        `json:"boot"`
	Uptime time.Duration `json:"uptime"`
}

// since returns the time from then to now, if that can be told.
func (now Instant) since(then Instant) (time.Duration, bool) {
	return now.Uptime - then.Uptime, then.Boot != "" && now.Boot == then.Boot && now.Uptime >= then.Uptime
}

func (now Instant) within(limit time.Duration, then Instant) bool {
	passed, known := now.since(then)
	return known && passed < limit
}

// Memory is what a host remembers of its rollout from one run to the next. The
// zero Memory is safe on any host: it only makes it soak and report again.
type Memory struct {
	// Name is the host's, for a run that cannot read the facts.
	Name string `json:"name,omitempty"`
	// Policy is that of the last revision that ran.
	Policy Policy  `json:"policy,omitzero"`
	Soak   Soak    `json:"soak,omitzero"`
	Runs   Lineage `json:"runs,omitzero"`
	// Taken is the last revision that the gate let through.
	Taken Taken `json:"taken,omitzero"`
	// Passed are the last revisions whose soak the host has ended, newest first.
	Passed []string `json:"passed,omitempty"`
	// Seen stands in for the history of a source that has none, newest first.
	Seen   []Commit `json:"seen,omitempty"`
	Closed Closed   `json:"closed,omitzero"`
	// Failed is the last revision that the host gave up, and Unhealthy is as in the last Run.
	// Owed are the marks that the bucket does not have yet.
	Failed    string   `json:"failed,omitempty"`
	Unhealthy []string `json:"unhealthy,omitempty"`
	Owed      []Mark   `json:"owed,omitempty"`
	// Blocked is the last revision of which the host has relayed a failure.
	Blocked string `json:"blocked,omitempty"`
	// Refused is the revision that the last pull refused.
	Refused  string   `json:"refused,omitempty"`
	Activity Activity `json:"activity,omitzero"`
	// Destination is the bucket that the host last had.
	Destination string `json:"destination,omitempty"`
	// Reported is the digest of the last report that the bucket took.
	Reported   uint64  `json:"reported,omitempty"`
	ReportedAt Instant `json:"reported_at,omitzero"`
}

// SamePlace reports whether two memories differ only in what may be lost: how long the
// host has soaked, and what it has last seen of the bucket and told it.
func (m *Memory) SamePlace(other Memory) bool {
	return m.Taken.Revision == other.Taken.Revision && m.Runs.Revision == other.Runs.Revision &&
		m.Policy == other.Policy && slices.Equal(m.Owed, other.Owed)
}

// A Lineage is a revision and its nearest first parents, abbreviated.
type Lineage struct {
	Revision  string   `json:"revision"`
	Ancestors []string `json:"ancestors,omitempty"`
	// Trees are those of the first of them, abbreviated too.
	Trees   []string `json:"trees,omitempty"`
	Reverts []Revert `json:"reverts,omitempty"`
}

// Taken is a revision that the host was let to try.
type Taken struct {
	Lineage
	Now bool `json:"now,omitempty"`
	// Restores says that it has the files of one that the host has passed.
	Restores bool `json:"restores,omitempty"`
}

// Closed is the gate's last refusal, which stands while nothing that it rests on changes.
type Closed struct {
	Hold    Hold    `json:"hold"`
	Running string  `json:"running"`
	Policy  Policy  `json:"policy"`
	Stamp   string  `json:"stamp"`
	At      Instant `json:"at"`
}

// Snapshots returns the revisions that the host may yet need from its cache.
func (m *Memory) Snapshots() []string {
	revisions := []string{m.Runs.Revision, m.Taken.Revision}
	for _, commit := range m.Seen {
		revisions = append(revisions, commit.Revision)
	}
	return slices.DeleteFunc(revisions, func(revision string) bool { return revision == "" })
}

// owe queues a mark, newest first. A pass replaces the host's own failure of the
// same revision. When the queue is full, a failure is the last to be dropped.
func (m *Memory) owe(mark Mark) {
	older := slices.DeleteFunc(slices.Clone(m.Owed), func(o Mark) bool { return o.Ring == mark.Ring && o.Revision == mark.Revision })
	if len(older) >= maxOwed {
		drop := len(older) - 1
		for i, o := range older {
			if o.Verdict != VerdictFailed {
				drop = i
			}
		}
		older = slices.Delete(older, drop, drop+1)
	}
	m.Owed = append([]Mark{mark}, older...)
}
