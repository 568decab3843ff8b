package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge"
)

// leadingFailures is how many failures come before the other things that need attention.
const leadingFailures = 3

// A standing is the one word for a host.
type standing string

const (
	hostFailing standing = "failing"
	hostSilent  standing = "silent"
	// hostOnHold is paused, pinned or only reporting.
	hostOnHold  standing = "on hold"
	hostBehind  standing = "behind"
	hostCurrent standing = "up to date"
)

func (v fleetView) standingOf(h converge.FleetHost) standing {
	// A result that this agent does not know must not pass for a good one.
	well := slices.Contains([]string{converge.Converged, converge.Planned, converge.Paused}, h.Result)
	switch {
	case h.Silent:
		return hostSilent
	case !well || len(h.Failures) > 0 || h.Rejected != nil:
		return hostFailing
	case h.Result == converge.Paused || h.Pin != nil || h.ReportOnly:
		return hostOnHold
	case h.Revision != v.Newest || h.Waiting:
		return hostBehind
	}
	return hostCurrent
}

// An overview is a fleet in the order in which someone on call reads it.
type overview struct {
	Tone tone `json:"tone"`
	// Headline and Progress are the agent's own words.
	Headline  string `json:"headline"`
	Progress  string `json:"progress"`
	attention []topic
	// intended is what someone has asked for, and changes are what the hosts have done.
	intended, changes []topic
	rings             []ringProgress
}

// A ringProgress is how far the newest revision has come in a ring.
type ringProgress struct {
	Name      string           `json:"name"`
	After     string           `json:"after"`
	Hosts     int              `json:"hosts"`
	OnNewest  int              `json:"onNewest"`
	Standings map[standing]int `json:"standings"`
	Groups    []revisionGroup  `json:"groups"`
	// Waits says why hosts of the ring do not take it yet.
	Waits []string `json:"waits"`
}

type revisionGroup struct {
	Revision string   `json:"revision"`
	Result   string   `json:"result"`
	Hosts    []string `json:"hosts"`
}

func (v fleetView) overview() overview {
	o := overview{rings: v.rings(), changes: slices.Concat(v.repairedDrift(), v.unrepairedDrift(), v.deployments())}
	// A long tail of rare failures must not push a stalled gate or silent hosts out of sight.
	failures := v.failures()
	widest := min(len(failures), leadingFailures)
	for _, t := range slices.Concat(v.halt(), failures[:widest], v.gates(), v.silence(), v.leases(), failures[widest:], v.unreadable(), v.pins(), v.holds()) {
		if t.needsAttention() {
			o.attention = append(o.attention, t)
		} else if t.Tone == toneHeld {
			o.intended = append(o.intended, t)
		}
	}
	standings, onNewest := map[standing]int{}, 0
	for _, ring := range o.rings {
		onNewest += ring.OnNewest
		for s, hosts := range ring.Standings {
			standings[s] += hosts
		}
	}
	o.Tone, o.Headline = v.headline(standings, o.attention)
	o.Progress = "on " + grouped(onNewest) + " of " + hostCount(len(v.Hosts))
	return o
}

func (v fleetView) headline(standings map[standing]int, attention []topic) (tone, string) {
	var troubles []string
	if n := standings[hostFailing]; n > 0 {
		troubles = append(troubles, hostCount(n)+" failing")
	}
	labelled := func(label string) bool {
		return slices.ContainsFunc(attention, func(t topic) bool { return t.Label == label })
	}
	if v.Halt != nil {
		troubles = append(troubles, "rollout halted")
	} else if labelled("Stalled") {
		troubles = append(troubles, "rollout stalled")
	}
	if labelled("Lease") {
		troubles = append(troubles, "a lease stuck")
	}
	if n := standings[hostSilent]; n > 0 {
		troubles = append(troubles, hostCount(n)+" silent")
	}
	switch {
	case standings[hostFailing] > 0:
		return toneBad, strings.Join(troubles, ", ")
	case len(troubles) > 0:
		return toneWarn, capitalize(strings.Join(troubles, ", "))
	case len(attention) > 0:
		return toneWarn, "Part of the bucket cannot be read"
	case len(v.Hosts) == 0:
		return toneWarn, "No host has reported to this bucket"
	case standings[hostBehind] > 0:
		return toneBusy, "Rolling out, " + hostCount(standings[hostBehind]) + " to go"
	case standings[hostOnHold] > 0:
		return toneGood, "Nothing is failing, " + hostCount(standings[hostOnHold]) + " on hold"
	}
	return toneGood, "All is well"
}

func hostCount(n int) string {
	if n == 1 {
		return "1 host"
	}
	return grouped(n) + " hosts"
}

// grouped puts a comma between thousands.
func grouped(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

func capitalize(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// rings returns them in the order in which a revision reaches them.
func (v fleetView) rings() (rings []ringProgress) {
	index := map[string]int{}
	ring := func(name string) *ringProgress {
		if _, known := index[name]; !known {
			index[name], rings = len(rings), append(rings, ringProgress{Name: name, Standings: map[standing]int{}})
		}
		return &rings[index[name]]
	}
	for _, g := range v.Revisions {
		r, result := ring(g.Ring), g.Result
		if result == converge.RolledBack {
			result = "rolled back to it" // the revision is the good one
		}
		r.Groups = append(r.Groups, revisionGroup{g.Revision, result, g.Hosts})
	}
	for _, h := range v.Hosts {
		r := ring(h.Ring)
		r.Hosts, r.After = r.Hosts+1, cmp.Or(r.After, h.After)
		r.Standings[v.standingOf(h)]++
		if h.Revision == v.Newest && h.Working && !h.Waiting && !h.Silent && !h.ReportOnly {
			r.OnNewest++
		}
	}
	for _, g := range v.Gates {
		if r := ring(g.Ring); g.Stalled {
			r.Waits = append(r.Waits, hostCount(len(g.Hosts))+" stalled")
		} else {
			r.Waits = append(r.Waits, hostCount(len(g.Hosts))+" "+g.Reason)
		}
	}
	return rings
}
