package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// SilentAfter is the age of a report at which its host has missed two heartbeats.
const SilentAfter = 2*heartbeat + 15*time.Minute

// A Member is a host of a fleet, as its last report has it.
type Member struct {
	Report
	// Seen is when the bucket took the report, by the bucket's clock.
	Seen   time.Time `json:"seen"`
	Silent bool      `json:"silent"`
}

// A Fleet is what the reports in a bucket add up to. Silent hosts are only in
// Hosts and Silent: what they last said may no longer be so.
type Fleet struct {
	Format    int             `json:"format"`
	Revisions []RevisionGroup `json:"revisions"`
	Failures  []CauseGroup    `json:"failures"`
	Gates     []GateGroup     `json:"gates"`
	Holds     []CauseGroup    `json:"holds"`
	Silent    []string        `json:"silent"`
	Hosts     []Member        `json:"hosts"`
	// Bucket is where the reports were read.
	Bucket string `json:"bucket"`
	// Newest is the newest revision that a host runs, has tried or waits for.
	Newest string `json:"newest"`
	// Commits describes the revisions, for all of Hosts.
	Commits Captions `json:"commits"`
	// Halt is set while the rollout is halted.
	Halt *Halt `json:"halt,omitempty"`
	// Leases are those that hosts have now.
	Leases []Lease `json:"leases,omitempty"`
	// Warnings name the objects that could not be read as reports.
	Warnings []string `json:"warnings,omitempty"`
}

// A RevisionGroup is the hosts of a ring that share a revision and a result.
type RevisionGroup struct {
	Revision string   `json:"revision"`
	Ring     string   `json:"ring"`
	Result   string   `json:"result"`
	Hosts    []string `json:"hosts"`
}

// A CauseGroup is the hosts that share a cause. Where the host's name appeared
// in the message, it reads HOST.
type CauseGroup struct {
	Cause
	Hosts []string `json:"hosts"`
}

// A GateGroup is the hosts of a ring that are held back for one reason.
type GateGroup struct {
	Ring  string   `json:"ring"`
	After string   `json:"after"`
	Kind  HoldKind `json:"kind"`
	// Stalled says that waiting will not open the gate: someone has to act.
	Stalled bool     `json:"stalled"`
	Reason  string   `json:"reason"`
	Hosts   []string `json:"hosts"`
}

// Survey sums up members or, if ring is set, those in that ring.
func Survey(members []Member, ring string, warnings []string) (*Fleet, error) {
	if err := checkKnown(members, ring); err != nil {
		return nil, err
	}
	fleet := &Fleet{Format: reportFormat, Revisions: []RevisionGroup{}, Silent: []string{}, Hosts: []Member{}, Warnings: warnings}
	fleet.Commits = captionsOf(members)
	fleet.Newest = newestOf(members, fleet.Commits)
	revisions := map[[3]string][]string{}
	failures, holds := map[Cause][]string{}, map[Cause][]string{}
	for _, m := range members {
		if ring != "" && m.Ring != ring {
			continue
		}
		fleet.Hosts = append(fleet.Hosts, m.brief())
		if m.Silent {
			fleet.Silent = append(fleet.Silent, m.Host)
			continue
		}
		key := [3]string{m.Revision, m.Ring, m.Result}
		revisions[key] = append(revisions[key], m.Host)
		if m.Rejected != nil {
			subject := "revision " + short(m.Rejected.Revision)
			if m.Rejected.WillRetry {
				subject += ", to be tried again"
			}
			addCauses(failures, m.Host, Cause{subject, m.Rejected.Cause})
		}
		addCauses(failures, m.Host, m.Failures...)
		addCauses(holds, m.Host, m.Holds...)
	}
	for key, hosts := range revisions {
		fleet.Revisions = append(fleet.Revisions, RevisionGroup{key[0], key[1], key[2], hosts})
	}
	depth, waits := map[string]int{}, waitsOf(members)
	for ring := range waits {
		depth[ring] = len(upstream(waits, ring))
	}
	slices.SortFunc(fleet.Revisions, func(a, b RevisionGroup) int {
		return cmp.Or(depth[a.Ring]-depth[b.Ring], cmp.Compare(a.Ring, b.Ring), len(b.Hosts)-len(a.Hosts), cmp.Compare(a.Revision, b.Revision), cmp.Compare(a.Result, b.Result))
	})
	fleet.Failures, fleet.Holds = causeGroups(failures), causeGroups(holds)
	fleet.Gates = slices.DeleteFunc(gates(members, waits), func(g GateGroup) bool { return ring != "" && g.Ring != ring })
	return fleet, nil
}

// brief leaves out what is long and of no use in a survey.
func (m Member) brief() Member {
	m.Ancestors, m.Reverts, m.Commits, m.Facts, m.Scope = nil, nil, nil, nil, nil
	if m.Rejected != nil {
		m.Rejected = new(*m.Rejected)
		m.Rejected.Ancestors = nil
	}
	return m
}

func addCauses(groups map[Cause][]string, host string, causes ...Cause) {
	for _, cause := range causes {
		cause.Message = replaceWord(cause.Message, host, "HOST")
		if hosts := groups[cause]; len(hosts) == 0 || hosts[len(hosts)-1] != host {
			groups[cause] = append(hosts, host)
		}
	}
}

// replaceWord spares longer words, so that a host named "a" garbles nothing.
func replaceWord(text, word, with string) string {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && ('0' <= text[i] && text[i] <= '9' || 'a' <= text[i]|0x20 && text[i]|0x20 <= 'z')
	}
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if word != "" && strings.HasPrefix(text[i:], word) && !inWord(i-1) && !inWord(i+len(word)) {
			out.WriteString(with)
			i += len(word) - 1
		} else {
			out.WriteByte(text[i])
		}
	}
	return out.String()
}

// causeGroups puts the most widespread first.
func causeGroups(groups map[Cause][]string) []CauseGroup {
	sorted := []CauseGroup{}
	for cause, hosts := range groups {
		sorted = append(sorted, CauseGroup{cause, hosts})
	}
	slices.SortFunc(sorted, func(a, b CauseGroup) int {
		return cmp.Or(len(b.Hosts)-len(a.Hosts), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Message, b.Message))
	})
	return sorted
}

// waitsOf maps each ring to those that its hosts wait for.
func waitsOf(members []Member) map[string][]string {
	waits := map[string][]string{}
	for _, m := range members {
		if m.After != "" && !m.Silent && !slices.Contains(waits[m.Ring], m.After) {
			waits[m.Ring] = append(waits[m.Ring], m.After)
		}
	}
	return waits
}

func gates(members []Member, waits map[string][]string) []GateGroup {
	type gate struct {
		Policy
		kind HoldKind
	}
	size, able := map[string]int{}, map[string]int{}
	held, newest := map[gate][]string{}, map[gate]Member{}
	for _, m := range members {
		size[m.Ring]++
		if m.isAble() {
			able[m.Ring]++
		}
		if m.Held != nil && !m.Silent {
			key := gate{Policy{Ring: m.Ring, After: m.After, MinHosts: m.MinHosts}, m.Held.Kind}
			if held[key] = append(held[key], m.Host); !m.Seen.Before(newest[key].Seen) {
				newest[key] = m
			}
		}
	}
	retried := retrialOf(members)
	failed := failedRings(members, retried)
	groups := []GateGroup{}
	for _, key := range slices.SortedFunc(maps.Keys(held), func(a, b gate) int {
		return cmp.Or(cmp.Compare(a.Ring, b.Ring), cmp.Compare(a.After, b.After), cmp.Compare(a.kind, b.kind), a.MinHosts-b.MinHosts)
	}) {
		g := GateGroup{Ring: key.Ring, After: key.After, Kind: key.kind, Stalled: true, Hosts: held[key]}
		switch blocked := whyBlocked(key.After, waits, failed); {
		case key.kind == HoldSoak:
			g.Stalled, g.Reason = false, "soaking an earlier revision"
		case retried.mends(newest[key].Held):
			g.Kind, g.Stalled = HoldWaiting, false
			g.Reason = fmt.Sprintf("waiting for the hosts of ring %s that had failed to soak it again", key.After)
		case key.kind != HoldWaiting:
			g.Reason = newest[key].Held.Reason
		case blocked != "":
			g.Kind, g.Reason = HoldFailed, blocked
		case size[key.After] == 0:
			g.Reason = fmt.Sprintf("waiting for ring %s, in which no host reports", key.After)
		case upstream(waits, key.After)[key.Ring]:
			g.Reason = fmt.Sprintf("waiting for ring %s, which waits for it in turn", key.After)
		case able[key.After] < key.MinHosts:
			g.Reason = fmt.Sprintf("waiting for %d of ring %s's hosts, but %d of its %d are silent, paused, pinned, failing or only reporting",
				key.MinHosts, key.After, size[key.After]-able[key.After], size[key.After])
		default:
			g.Stalled, g.Reason = false, fmt.Sprintf("waiting for %d of ring %s's hosts to pass", key.MinHosts, key.After)
		}
		groups = append(groups, g)
	}
	return groups
}
