package exports

import (
	"maps"
	"slices"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
)

const firstRetry, longestRetry = time.Minute, 30 * time.Minute

// A View says how new the values are that a compile gets.
type View int

const (
	// Usual is what the bucket holds, but for the changes that have broken this host.
	Usual View = iota
	// Latest has those too. It is for a new revision, which may be what they need.
	Latest
	// Used is what the last run had. For a name that none has had, it is the values that look like most others.
	Used
	// Before is what the revision on probation began with.
	Before
)

// A Trial remembers which values have worked on this host, so that a failure can be
// traced to a changed export, and is not held against a revision.
type Trial struct {
	// Used is nil until a run has had the name.
	Used Values `json:"used,omitzero"`
	// Before is set if Used has changed during the revision's probation.
	Before Values `json:"before,omitzero"`
	// Excused says that Before has been gone back to, which each revision gets once. In a
	// fleet that always changes, a revision that crashes would otherwise never be blamed.
	Excused bool               `json:"excused,omitempty"`
	Refused map[string]Refusal `json:"refused,omitempty"`
}

// A Refusal is one host's change, which was part of a run that failed for it or for another's.
type Refusal struct {
	// Value is empty if the change was to take the host out.
	Value  string `json:"value,omitempty"`
	Reason string `json:"reason"`
	// Among counts the changes that were tried together.
	Among int             `json:"among"`
	At    rollout.Instant `json:"at"`
	Wait  time.Duration   `json:"wait"`
}

// values returns a view of what the bucket holds.
func (t *Trial) values(view View, latest Values, now rollout.Instant) Values {
	switch {
	case t.Used == nil && view == Used:
		return latest.ofCommonShape()
	case t.Used == nil || view == Latest:
		return latest
	case view == Before && t.Before != nil:
		return t.Before
	case view != Usual:
		return t.Used
	}
	values, retried := maps.Clone(latest), t.toRetry(now)
	for host, refusal := range t.Refused {
		if refusal.Value == latest[host] && !slices.Contains(retried, host) {
			values.set(host, t.Used[host])
		}
	}
	return values
}

// toRetry returns half of the largest group that has failed together, so that the change at
// fault ends up alone.
func (t *Trial) toRetry(now rollout.Instant) []string {
	due := slices.DeleteFunc(slices.Sorted(maps.Keys(t.Refused)), func(host string) bool {
		return within(t.Refused[host].Wait, t.Refused[host].At, now)
	})
	if len(due) == 0 {
		return nil
	}
	largest := t.Refused[slices.MaxFunc(due, func(a, b string) int { return t.Refused[a].Among - t.Refused[b].Among })]
	group := slices.DeleteFunc(due, func(host string) bool { return t.Refused[host].At != largest.At })
	return group[:min(len(group), (largest.Among+1)/2)]
}

// refuse holds back each change from working to failing, for at least wait.
func (t *Trial) refuse(failing, working Values, reason string, wait time.Duration, now rollout.Instant) {
	hosts := failing.differing(working)
	if t.Refused == nil {
		t.Refused = map[string]Refusal{}
	}
	for _, host := range hosts {
		refusal := Refusal{Value: failing[host], Reason: reason, Among: len(hosts), At: now, Wait: wait}
		if last := t.Refused[host]; len(hosts) == 1 && last.Value == refusal.Value {
			refusal.Wait = max(wait, min(max(2*last.Wait, firstRetry), longestRetry))
		} else if len(hosts) == 1 {
			refusal.Wait = max(wait, firstRetry)
		}
		t.Refused[host] = refusal
	}
}

// A Standing is that of the revision with which a run has ended.
type Standing struct {
	// New says that it was not the good revision before the run.
	New         bool
	OnProbation bool
}

// accept records that the host now runs with values.
func (t *Trial) accept(values, latest Values, revision Standing) {
	switch {
	case revision.New || !revision.OnProbation:
		t.Before, t.Excused = nil, false
	case t.Excused:
		t.Before = nil
	case t.Before == nil && !maps.Equal(values, t.Used):
		t.Before = t.Used
	}
	t.Used = values
	maps.DeleteFunc(t.Refused, func(host string, refusal Refusal) bool {
		return refusal.Value == values[host] || refusal.Value != latest[host]
	})
}
