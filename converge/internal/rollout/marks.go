package rollout

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"
)

// A ring's marks are empty objects, so that one listing reads them all:
//
//	rings/RING/REVISION/started
//	rings/RING/REVISION/blocked
//	rings/RING/REVISION/passed/HOST
//	rings/RING/REVISION/failed/HOST
//	rings/RING/stamp
//
// The limits below keep that listing within one page of 1,000 keys.
const (
	// maxPasses and maxFailures are the marks of one revision past which hosts add none.
	maxPasses   = 100
	maxFailures = 10
	// keptMarks and keptPassed end the window of recent revisions that keep all their marks.
	keptMarks  = 400
	keptPassed = 20
	// keptFailed is how many older revisions keep one mark of their failure, so
	// that a straggler's pass cannot admit them.
	keptFailed = 250
	// maxDeletes bounds what one run tidies. It exceeds what one run adds.
	maxDeletes = 6
)

// A Verdict is what a mark says of a revision.
type Verdict string

// The verdicts. Two belong to no host: Started tells the ring where to gather, and Blocked
// tells the next ring of a failure further up, which it cannot read.
const (
	VerdictStarted Verdict = "started"
	VerdictBlocked Verdict = "blocked"
	VerdictPassed  Verdict = "passed"
	VerdictFailed  Verdict = "failed"
)

// A Mark is one verdict of a ring on a revision.
type Mark struct {
	Ring     string  `json:"ring"`
	Revision string  `json:"revision"`
	Verdict  Verdict `json:"verdict"`
}

// RingPrefix starts the key of each of a ring's marks.
func RingPrefix(ring string) string { return RingsPrefix + ring + "/" }

// stampKey names an object that is rewritten after each pass or failure. A
// host that waits reads it in place of the listing, which costs far more.
func stampKey(ring string) string { return RingPrefix(ring) + "stamp" }

func (m Mark) key(host string) string {
	key := RingPrefix(m.Ring) + m.Revision + "/" + string(m.Verdict)
	if m.Verdict == VerdictPassed || m.Verdict == VerdictFailed {
		key += "/" + url.PathEscape(host)
	}
	return key
}

// An Entry is one object of a listing. Modified is by the bucket's clock.
type Entry struct {
	Key      string
	Modified time.Time
}

// Marks are those of one ring, by revision. They are never modified.
type Marks map[string]Tally

// A Tally is the marks of one revision.
type Tally struct {
	Started, Blocked bool
	Passed, Failed   []string
	// First is when the oldest of them was written.
	First time.Time
}

// ParseMarks reads a listing of RingPrefix, and ignores keys that are no marks.
func ParseMarks(ring string, entries []Entry) Marks {
	marks, prefix := Marks{}, RingPrefix(ring)
	for _, entry := range entries {
		revision, rest, _ := strings.Cut(strings.TrimPrefix(entry.Key, prefix), "/")
		verdict, escaped, _ := strings.Cut(rest, "/")
		host, _ := url.PathUnescape(escaped)
		tally := marks[revision]
		switch {
		case revision == haltName && rest == "":
		case Verdict(rest) == VerdictStarted:
			tally.Started = true
		case Verdict(rest) == VerdictBlocked:
			tally.Blocked = true
		case Verdict(verdict) == VerdictPassed && host != "":
			tally.Passed = append(tally.Passed, host)
		case Verdict(verdict) == VerdictFailed && host != "":
			tally.Failed = append(tally.Failed, host)
		default:
			continue
		}
		if tally.First.IsZero() || entry.Modified.Before(tally.First) {
			tally.First = entry.Modified
		}
		marks[revision] = tally
	}
	return marks
}

func (t Tally) judged() bool { return len(t.Passed)+len(t.Failed) > 0 }

// stillBlocked reports whether no host of the ring has had the revision since a failure kept it away.
func (t Tally) stillBlocked() bool { return t.Blocked && !t.Started && !t.judged() }

// anyJudged reports whether the ring has passed or failed anything.
func (m Marks) anyJudged() bool {
	for _, tally := range m {
		if tally.judged() {
			return true
		}
	}
	return false
}

// edits returns the key to write for a host's mark and the key to delete after
// it. Either may be empty.
func (m Marks) edits(mark Mark, host string) (write, withdraw string) {
	tally := m[mark.Revision]
	full := tally.Started
	switch mark.Verdict {
	case VerdictStarted:
	case VerdictBlocked:
		full = tally.Blocked
	case VerdictFailed:
		full = len(tally.Failed) >= maxFailures || slices.Contains(tally.Failed, host)
	case VerdictPassed:
		full = len(tally.Passed) >= maxPasses || slices.Contains(tally.Passed, host)
		// At the limit, the marks also stand for failures that were not written.
		if slices.Contains(tally.Failed, host) && len(tally.Failed) < maxFailures {
			withdraw = Mark{mark.Ring, mark.Revision, VerdictFailed}.key(host)
		}
	}
	if !full {
		write = mark.key(host)
	}
	return write, withdraw
}

// stale returns some keys that no gate needs any more, oldest first.
func (m Marks) stale(ring string) []string {
	revisions := make([]string, 0, len(m))
	for revision := range m {
		revisions = append(revisions, revision)
	}
	slices.SortFunc(revisions, func(a, b string) int { return cmp.Or(m[b].First.Compare(m[a].First), cmp.Compare(a, b)) })
	best := m.bestPassed(revisions)
	var keys []string
	marks, passed, failed := 0, 0, 0
	for _, revision := range revisions {
		tally := m[revision]
		if marks < keptMarks && passed < keptPassed || revision == best {
			marks += 1 + len(tally.Passed) + len(tally.Failed)
			passed += min(len(tally.Passed), 1)
			continue
		}
		if len(tally.Failed) > 0 && failed < keptFailed {
			tally.Failed = tally.Failed[1:]
			failed++
		}
		// The order is reversed below: no failure goes while a pass is left.
		for _, host := range tally.Failed {
			keys = append(keys, Mark{ring, revision, VerdictFailed}.key(host))
		}
		for _, host := range tally.Passed {
			keys = append(keys, Mark{ring, revision, VerdictPassed}.key(host))
		}
		if tally.Started {
			keys = append(keys, Mark{ring, revision, VerdictStarted}.key(""))
		}
		if tally.Blocked {
			keys = append(keys, Mark{ring, revision, VerdictBlocked}.key(""))
		}
	}
	slices.Reverse(keys)
	return keys[:min(len(keys), maxDeletes)]
}

// bestPassed returns the newest of the revisions that most hosts passed and none
// failed. It is kept, so that a new host has one to take however many fail later.
func (m Marks) bestPassed(newestFirst []string) (best string) {
	most := 0
	for _, revision := range newestFirst {
		if tally := m[revision]; len(tally.Failed) == 0 && min(len(tally.Passed), maxPasses) > most {
			best, most = revision, min(len(tally.Passed), maxPasses)
		}
	}
	return best
}
