package rollout

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

// relist is how long a refusal stands without a look at the marks themselves,
// which someone may have edited by hand.
const relist = 15 * time.Minute

// ErrNoBucket is the fault of a host that is in a ring but has nowhere to keep marks.
var ErrNoBucket = errors.New(`rings need a report bucket; set bucket = "s3://..." under [report] in the agent config`)

// A Bucket is the report bucket. Each call is one request.
type Bucket interface {
	Marks(ctx context.Context, ring string) (Marks, error)
	// Version returns a text that changes when the object does, or "" if there is none.
	Version(ctx context.Context, key string) (string, error)
	Put(ctx context.Context, key string, data []byte) error
	Delete(ctx context.Context, key string) error
}

// A Host is one host during one run. Its methods update Memory, which the
// caller keeps.
type Host struct {
	Name   string
	Memory *Memory
	// Bucket is nil if the host has none. Destination names it.
	Bucket      Bucket
	Destination string
}

// A Question asks which revision to take.
type Question struct {
	At Instant
	// Running is empty on a new host. Policy is read from it, or else from Tip.
	Running, Tip string
	Policy       Policy
	// History returns Tip and its first parents, down to since if that is among
	// them. Flat says that the source knows only the tip; since is then the last one that the host saw.
	History func(since string) []Commit
	Flat    bool
	// Usable reports whether a revision other than Tip can be had and verified.
	Usable func(revision string) bool
	// Plan says that nothing will be changed, so the ring must not count on this host.
	Plan bool
}

// A situation is all that a host knows when it chooses.
type situation struct {
	Question
	pending []candidate
	soaking bool
	// gate is Policy, less an After that does not bind. before holds that ring's
	// marks, unless there was trouble reading them.
	gate    Policy
	before  Marks
	trouble error
	halt    *Halt
}

// Gate returns the revision to enforce, which is Running if there is no better,
// and why that is not the tip. It makes at most five requests.
func (h *Host) Gate(ctx context.Context, q Question) (string, *Hold) {
	m := h.Memory
	if q.Tip == q.Running || q.Policy.IsZero() && h.Bucket == nil {
		m.Seen, m.Closed = nil, Closed{}
		return q.Tip, nil
	}
	s := situation{Question: q, gate: q.Policy, soaking: m.Soak.holds(q.Running, q.Policy) && !m.soakIsMoot(q)}
	gated := q.Policy.After != "" && !s.soaking
	if !gated && !s.soaking && m.Taken.Revision == q.Tip {
		return q.Tip, nil // it was given up, and is the caller's to retry or refuse
	}
	var stamp string
	if gated {
		if stamp, s.trouble = h.stamp(ctx, q.Policy.After); s.trouble == nil && m.Closed.stands(q, stamp) {
			return q.Running, new(m.Closed.Hold)
		}
	}
	history, pending, placed := m.pending(q)
	s.pending = pending
	if gated && s.trouble == nil && !s.pending[0].Now {
		s.before, s.trouble = h.Bucket.Marks(ctx, q.Policy.After)
		if q.Running == "" && s.trouble == nil && !s.before.anyJudged() {
			s.gate.After = "" // the fleet is new too
		}
	}
	if !placed && !s.before.anyJudged() {
		// Nothing says how old the rest is: an urgent commit there may be last year's.
		s.pending = s.pending[:1]
	}
	if gated && s.trouble == nil {
		s.halt, s.trouble = h.findHalt(ctx, s)
	}
	chosen, peers := h.choose(ctx, s)
	why := s.explain(chosen, m.Soak.left(q.Policy))
	m.relayFailure(s, chosen)
	if chosen.Revision == "" && gated && s.trouble == nil {
		m.Closed = Closed{Hold: *why, Running: q.Running, Policy: q.Policy, Stamp: stamp, At: q.At}
	} else if chosen.Revision != "" && chosen.Revision != m.Taken.Revision {
		h.take(ctx, q, chosen.Commit, history, peers)
	}
	return cmp.Or(chosen.Revision, q.Running), why
}

// relayFailure has the ring tell the next one that the tip has failed further up.
func (m *Memory) relayFailure(s situation, chosen candidate) {
	before := s.before[s.Tip]
	if s.Plan || s.Policy.Ring == "" || chosen.Revision == s.Tip || m.Blocked == s.Tip || m.Taken.Revision == s.Tip {
		return
	}
	if len(before.Failed) > 0 || before.stillBlocked() {
		m.Blocked = s.Tip
		m.owe(Mark{s.Policy.Ring, s.Tip, VerdictBlocked})
	}
}

func (h *Host) stamp(ctx context.Context, ring string) (string, error) {
	if h.Bucket == nil {
		return "", ErrNoBucket
	}
	return h.Bucket.Version(ctx, stampKey(ring))
}

func (c Closed) stands(q Question, stamp string) bool {
	return c.Hold.Revision == q.Tip && c.Running == q.Running && c.Policy == q.Policy && c.Stamp == stamp && q.At.within(relist, c.At)
}

// pending returns the history, and the part of it that is new to the host. One
// that does not know its own ancestors asks for more, and so learns them.
func (m *Memory) pending(q Question) (history []Commit, pending []candidate, placed bool) {
	since, ancestors := "", []string(nil)
	for _, known := range []Lineage{m.Runs, m.Taken.Lineage} {
		if known.Revision == q.Running && len(known.Ancestors) > 0 {
			since, ancestors = q.Running, known.Ancestors
		}
	}
	if q.Flat {
		since = q.Running
		if len(m.Seen) > 0 {
			since = m.Seen[0].Revision
		}
	}
	history = q.History(since)
	if q.Flat && !q.Policy.IsZero() {
		m.Seen = see(m.Seen, history[0], q.Running)
		history = m.Seen
	}
	pending, placed = candidates(history, q.Running, ancestors)
	return history, pending, placed || q.Flat
}

// choose returns the candidate to take, if any, and the marks of the host's own
// ring if it has read them.
func (h *Host) choose(ctx context.Context, s situation) (candidate, Marks) {
	q, pending := s.Question, s.pending
	var peers Marks
	asked := false
	for {
		open := admitted(pending, s.gate, s.before)
		if s.soaking || s.halt != nil || s.trouble != nil {
			open = slices.DeleteFunc(open, func(c candidate) bool { return !c.Now })
		}
		// The host does not go back behind what it has tried, unless that is no longer admitted.
		if tried := slices.IndexFunc(open, func(c candidate) bool { return c.Revision == h.Memory.Taken.Revision }); tried >= 0 {
			open = open[:max(tried, 1)]
		}
		if len(open) == 0 {
			return candidate{}, peers
		}
		chosen := open[0]
		if chosen.Revision != h.Memory.Taken.Revision && h.gathers(q, len(open)) && !chosen.Now {
			if !asked {
				// Without them the host loses only company.
				peers, _ = h.Bucket.Marks(ctx, q.Policy.Ring)
				asked = true
			}
			chosen = gather(open, peers, q.Running)
		}
		if chosen.Revision == q.Tip || q.Usable(chosen.Revision) {
			return chosen, peers
		}
		pending = slices.DeleteFunc(slices.Clone(pending), func(c candidate) bool { return c.Revision == chosen.Revision })
	}
}

// gathers reports whether the host needs its own ring's marks: to choose among
// several revisions, or to announce its soak.
func (h *Host) gathers(q Question, choices int) bool {
	return h.Bucket != nil && q.Policy.Ring != "" && q.Running != "" && (choices > 1 || q.Policy.Soak > 0)
}

// take remembers the choice, and tells the ring at once: by the end of a long
// run, its peers could have gone to a newer revision.
func (h *Host) take(ctx context.Context, q Question, chosen Commit, history []Commit, peers Marks) {
	m := h.Memory
	m.Taken, m.Closed = Taken{Lineage: Lineage{Revision: chosen.Revision}, Now: chosen.Now}, Closed{}
	if !q.Flat {
		m.Taken.Ancestors = ancestorsOf(chosen.Revision, history, m.Runs)
		m.Taken.Lineage = m.Taken.withReverts(history, m.Runs)
	}
	// A ring's host goes by its own pass only if it has seen that no peer has failed.
	m.Taken.Restores = (peers != nil || q.Policy.Ring == "") && m.restores(chosen, history, peers)
	if peers == nil || q.Plan || q.Policy.Soak == 0 {
		return
	}
	if key, _ := peers.edits(Mark{q.Policy.Ring, chosen.Revision, VerdictStarted}, h.Name); key != "" {
		_ = h.Bucket.Put(ctx, key, nil) // as with reading the peers' marks
	}
}
