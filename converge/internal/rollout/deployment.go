package rollout

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The states of a Deployment.
const (
	Pending  = "pending"
	Deployed = "deployed"
	Broken   = "failed"
)

// A Deployment is how far a revision has come in a fleet, or in one ring of it.
type Deployment struct {
	Revision string `json:"revision"`
	Ring     string `json:"ring,omitempty"`
	State    string `json:"state"`
	// Known says that some host has, has tried or is waiting for the revision or a descendant.
	Known bool `json:"known"`
	// Done hosts run the revision or a descendant well. Pending ones are awaited.
	Done    []string `json:"done"`
	Pending []string `json:"pending"`
	// Failed also holds the hosts of earlier rings whose failure closes the gate.
	Failed []string `json:"failed"`
	// Refusing hosts will not take the revision, since it failed in the ring before theirs,
	// or for the cause in Refusal.
	Refusing []string `json:"refusing"`
	Refusal  string   `json:"refusal,omitempty"`
	// RevertedBy is a later commit that undoes the revision.
	RevertedBy string `json:"reverted_by,omitempty"`
	// These are not awaited.
	Silent     []string `json:"silent"`
	Paused     []string `json:"paused"`
	Pinned     []string `json:"pinned"`
	ReportOnly []string `json:"report_only"`
}

// Follow tells how far revision, which may be abbreviated, has come. With no
// host to await it is Pending, since nothing was deployed.
func Follow(members []Member, revision, ring string) (Deployment, error) {
	d := Deployment{
		Revision: revision, Ring: ring, State: Pending,
		Done: []string{}, Pending: []string{}, Failed: []string{}, Refusing: []string{},
		Silent: []string{}, Paused: []string{}, Pinned: []string{}, ReportOnly: []string{},
	}
	if err := checkKnown(members, ring); err != nil {
		return d, err
	}
	includes, before := descendants(members, revision), upstream(waitsOf(members), ring)
	retried := retrialOf(members)
	var blockers, refusing []string
	for _, m := range members {
		tried := m.Rejected != nil && includes[m.Rejected.Revision]
		rejected := tried && !m.Rejected.WillRetry && !includes[m.Revision]
		held := m.Held != nil && same(m.Held.Revision, revision)
		refused := m.Refused != nil && same(m.Refused.Revision, revision) && !includes[m.Revision]
		d.Known = d.Known || tried || held || refused || includes[m.Revision]
		if refused && !m.Refused.WillRetry && !m.Silent && !m.ReportOnly && (ring == "" || m.Ring == ring || before[m.Ring]) {
			refusing, d.Refusal = append(refusing, m.Host), m.Refused.Cause
		}
		// The host that failed may since have been paused, pinned or forgotten.
		if held && m.Held.Kind == HoldFailed && !retried.mends(m.Held) && !m.Silent && !m.ReportOnly && (ring == "" || m.Ring == ring || before[m.Ring]) {
			refusing = append(refusing, m.Host)
		}
		list := &d.Pending
		switch {
		case ring != "" && m.Ring != ring:
			if before[m.Ring] && rejected && m.Working && !m.Silent && !m.ReportOnly {
				blockers = append(blockers, m.Host)
			}
			continue
		case m.Silent:
			list = &d.Silent
		case m.ReportOnly:
			list = &d.ReportOnly
		case m.Result == Paused:
			list = &d.Paused
		case m.Pin != nil:
			list = &d.Pinned
		case includes[m.Revision] && m.Working && m.Waiting:
		case includes[m.Revision] && m.Working:
			list = &d.Done
		case includes[m.Revision], rejected:
			list = &d.Failed
		}
		*list = append(*list, m.Host)
	}
	if len(d.Pending) > 0 {
		d.Failed, d.Refusing = append(d.Failed, blockers...), append(d.Refusing, refusing...)
	}
	d.RevertedBy = revertedBy(members, revision)
	if len(d.Failed)+len(d.Refusing) > 0 || d.RevertedBy != "" {
		d.State = Broken
	} else if len(d.Pending) == 0 && len(d.Done) > 0 {
		d.State = Deployed
	}
	return d, nil
}

// checkKnown catches a mistyped ring, for which one would wait for ever.
func checkKnown(members []Member, ring string) error {
	rings := map[string]bool{}
	for _, m := range members {
		rings[m.Ring] = true
	}
	if ring == "" || rings[ring] || len(members) == 0 {
		return nil
	}
	delete(rings, "")
	if len(rings) == 0 {
		return fmt.Errorf("no host reports from ring %q, nor from any other; leave --ring out", ring)
	}
	return fmt.Errorf("no host reports from ring %q; the rings are %s", ring, strings.Join(slices.Sorted(maps.Keys(rings)), ", "))
}

// descendants says of each revision in the reports whether it is target or
// descends from it. One host's ancestors may continue another's.
func descendants(members []Member, target string) map[string]bool {
	lineages := map[string][]string{}
	add := func(revision string, ancestors []string) {
		if len(ancestors) >= len(lineages[revision]) {
			lineages[revision] = ancestors
		}
	}
	for _, m := range members {
		if add(m.Revision, m.Ancestors); m.Rejected != nil {
			add(m.Rejected.Revision, m.Rejected.Ancestors)
		}
	}
	includes, reached := map[string]bool{}, map[string]bool{}
	for grew := true; grew; {
		grew = false
		for revision, ancestors := range lineages {
			if !includes[revision] && (same(revision, target) || slices.ContainsFunc(ancestors, func(a string) bool { return reached[a] || same(a, target) })) {
				includes[revision], reached[short(revision)], grew = true, true, true
			}
		}
	}
	return includes
}
