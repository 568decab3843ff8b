package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge"
)

// longLease is the age at which a lease looks stuck. A reboot and its checks take minutes.
const longLease = time.Hour

// heldByHalt is the kind of a gate that a halt has closed.
const heldByHalt = "halted"

// A tone says how much something matters to whoever is on call.
type tone string

const (
	toneBad  tone = "bad"
	toneWarn tone = "warn"
	toneHeld tone = "held"
	toneBusy tone = "busy"
	toneGood tone = "good"
)

// A topic is one thing to say of some hosts. Only Tone and Label are the agent's own
// words: the rest may hold anything that a host has written.
type topic struct {
	Tone    tone     `json:"tone"`
	Label   string   `json:"label"`
	Subject string   `json:"subject"`
	Text    string   `json:"text"`
	Note    string   `json:"note"`
	Hosts   []string `json:"hosts"`
}

func (t topic) title() string {
	if t.Subject == "" || t.Text == "" {
		return t.Subject + t.Text
	}
	return t.Subject + ": " + t.Text
}

func (t topic) needsAttention() bool { return t.Tone == toneBad || t.Tone == toneWarn }

// A fleetView is a fleet at one moment. The terminal, Markdown and the page all take
// their words from it.
type fleetView struct {
	*converge.Fleet
	now time.Time
}

func (v fleetView) revision(id string) string { return describeRevision(v.Commits, id, v.now) }

// heard returns the hosts that are not silent.
func (v fleetView) heard() []converge.FleetHost {
	return slices.DeleteFunc(slices.Clone(v.Hosts), func(h converge.FleetHost) bool { return h.Silent })
}

func (v fleetView) halt() []topic {
	if v.Halt == nil {
		return nil
	}
	note := v.madeBy(v.Halt.By, v.Halt.Since) + `; "hpt-agent fleet proceed" ends it`
	t := topic{Tone: toneWarn, Label: "Halted", Text: cmp.Or(v.Halt.Reason, "no reason was given"), Note: note}
	for _, g := range v.Gates {
		if g.Kind == heldByHalt {
			t.Hosts = append(t.Hosts, g.Hosts...)
		}
	}
	return []topic{t}
}

func (v fleetView) madeBy(who string, when time.Time) string {
	made := "by " + cmp.Or(who, "someone unknown")
	if when.IsZero() {
		return made
	}
	return made + ", " + ago(when, v.now)
}

func (v fleetView) failures() (topics []topic) {
	commits := map[string]string{}
	for id := range v.Commits {
		commits["revision "+shortRevision(id)] = describeCommit(v.Commits, id, v.now)
	}
	for _, g := range v.Failures {
		revision, _, _ := strings.Cut(g.Subject, ",")
		topics = append(topics, topic{Tone: toneBad, Label: "Failed", Subject: g.Subject, Text: g.Message, Note: commits[revision], Hosts: g.Hosts})
	}
	return topics
}

func (v fleetView) unreadable() (topics []topic) {
	for _, warning := range v.Warnings {
		topics = append(topics, topic{Tone: toneWarn, Label: "Unreadable", Text: warning})
	}
	return topics
}

func (v fleetView) gates() (topics []topic) {
	for _, g := range v.Gates {
		if g.Kind == heldByHalt && v.Halt != nil {
			continue // the halt names them
		}
		t := topic{Tone: toneBusy, Label: "Waiting", Subject: "no ring", Text: g.Reason, Hosts: g.Hosts}
		if g.Ring != "" {
			t.Subject = "ring " + g.Ring
		}
		if g.Stalled {
			t.Tone, t.Label, t.Subject = toneWarn, "Stalled", t.Subject+" is stalled"
		}
		topics = append(topics, t)
	}
	return topics
}

func (v fleetView) holds() (topics []topic) {
	for _, g := range v.Holds {
		topics = append(topics, topic{Tone: toneHeld, Label: holdLabel(g.Message), Subject: g.Subject, Text: g.Message, Hosts: g.Hosts})
	}
	return topics
}

func holdLabel(message string) string {
	if strings.HasPrefix(message, "paused") {
		return "Paused"
	}
	return "Held"
}

func (v fleetView) pins() []topic {
	var all topicSet
	for _, h := range v.heard() {
		if h.Pin != nil {
			note := v.pinTerms(h)
			if commit := describeCommit(v.Commits, h.Pin.Revision, v.now); commit != "" {
				note += "; " + commit
			}
			all.add(h.Host, topic{Tone: toneHeld, Label: "Pinned", Subject: "revision " + shortRevision(h.Pin.Revision), Text: h.Pin.Reason, Note: note})
		}
	}
	return all.widestFirst()
}

func (v fleetView) pinTerms(h converge.FleetHost) string {
	terms := v.madeBy(h.Pin.By, h.Pin.Since)
	if !h.Pin.Until.IsZero() {
		terms += ", until " + localTime(h.Pin.Until)
	}
	return terms
}

func (v fleetView) leases() (topics []topic) {
	standings := map[string]standing{}
	for _, h := range v.Hosts {
		standings[h.Host] = v.standingOf(h)
	}
	for _, lease := range v.Leases {
		t := topic{Tone: toneHeld, Label: "Lease", Subject: "group " + lease.Group, Text: "taken " + ago(lease.Since, v.now), Hosts: []string{lease.Host}}
		holder := standings[lease.Host]
		if holder == hostSilent || holder == hostFailing {
			t.Text += ", by a host that is " + string(holder)
		}
		if holder == hostSilent || holder == hostFailing || v.now.Sub(lease.Since) > longLease {
			t.Tone, t.Note = toneWarn, `the group waits for it; "hpt-agent fleet release HOST" frees it`
		}
		topics = append(topics, t)
	}
	return topics
}

// unrepairedDrift is what the hosts with mode = "report" would change.
func (v fleetView) unrepairedDrift() []topic {
	var all topicSet
	for _, h := range slices.SortedStableFunc(slices.Values(v.heard()), func(a, b converge.FleetHost) int { return cmp.Compare(b.Drift, a.Drift) }) {
		if h.Drift > 0 {
			all.add(h.Host, topic{Tone: toneHeld, Label: "Drifted", Text: count(h.Drift, "step") + " would change", Note: listSome(h.DriftSteps, h.Drift)})
		}
	}
	return all.topics
}

func (v fleetView) repairedDrift() []topic {
	var all topicSet
	runs, last := map[string]int{}, map[string]time.Time{}
	for _, h := range v.heard() {
		for _, repair := range h.Repairs {
			all.add(h.Host, topic{Tone: toneBusy, Label: "Repaired", Subject: repair.Step})
			if runs[repair.Step] += repair.Runs; repair.Last.After(last[repair.Step]) {
				last[repair.Step] = repair.Last
			}
		}
	}
	for i, t := range all.topics {
		all.topics[i].Text = v.describeRepairs(runs[t.Subject], last[t.Subject])
	}
	return all.widestFirst()
}

func (v fleetView) describeRepairs(runs int, last time.Time) string {
	if runs == 1 {
		return "drift repaired once, " + ago(last, v.now)
	}
	return fmt.Sprintf("drift repaired %d times, last %s", runs, ago(last, v.now))
}

// deployments are the steps that the newest revision has changed. If no host runs that,
// they are those of the revision that most do.
func (v fleetView) deployments() []topic {
	heard, shown, hosts := v.heard(), "", map[string]int{}
	for _, h := range heard {
		if hosts[h.Revision]++; hosts[h.Revision] > hosts[shown] {
			shown = h.Revision
		}
	}
	if hosts[v.Newest] > 0 {
		shown = v.Newest
	}
	var all topicSet
	for _, h := range heard {
		if h.Deployed == nil || h.Deployed.Revision != shown {
			continue
		}
		for _, step := range h.Deployed.Steps {
			all.add(h.Host, topic{Tone: toneGood, Label: "Deployed", Subject: step, Text: "changed under " + shortRevision(shown)})
		}
	}
	return all.widestFirst()
}

func (v fleetView) silence() []topic {
	var first, last time.Time
	for _, h := range v.Hosts {
		if h.Silent && (first.IsZero() || h.Seen.Before(first)) {
			first = h.Seen
		}
		if h.Silent && h.Seen.After(last) {
			last = h.Seen
		}
	}
	text := "last heard from " + ago(last, v.now)
	switch {
	case len(v.Silent) == 0:
		return nil
	case ago(first, v.now) != ago(last, v.now):
		text = "last heard from between " + roughSpan(v.now.Sub(last)) + " and " + ago(first, v.now)
	}
	return []topic{{Tone: toneWarn, Label: "Silent", Text: text, Note: `"hpt-agent fleet forget HOST" drops a host that is gone`, Hosts: v.Silent}}
}

// listSome joins the first names of total.
func listSome(names []string, total int) string {
	if more := total - len(names); more > 0 && len(names) > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}

// A topicSet gathers the hosts of which the same is said.
type topicSet struct {
	topics []topic
	index  map[[3]string]int
}

func (s *topicSet) add(host string, t topic) {
	key := [3]string{t.Subject, t.Text, t.Note}
	at, known := s.index[key]
	if !known {
		if s.index == nil {
			s.index = map[[3]string]int{}
		}
		at, s.index[key], s.topics = len(s.topics), len(s.topics), append(s.topics, t)
	}
	s.topics[at].Hosts = append(s.topics[at].Hosts, host)
}

func (s *topicSet) widestFirst() []topic {
	return slices.SortedStableFunc(slices.Values(s.topics), func(a, b topic) int { return len(b.Hosts) - len(a.Hosts) })
}
