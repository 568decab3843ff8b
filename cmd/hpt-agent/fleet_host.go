package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge"
)

// A detail is one line about a host. Label is the agent's own word.
type detail struct {
	Label string `json:"label"`
	Text  string `json:"text"`
}

// details say all that is known of a host.
func (v fleetView) details(h converge.FleetHost) (details []detail) {
	add := func(label string, parts ...string) {
		if text := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": "); text != "" {
			details = append(details, detail{label, text})
		}
	}
	if h.Result == converge.RolledBack {
		add("Result", "rolled back to "+shortRevision(h.Revision))
	} else {
		add("Result", h.Result)
	}
	add("Reported", localTime(h.Seen)+", "+ago(h.Seen, v.now))
	if h.Silent {
		add("Silent", "what follows may no longer be so")
	}
	add("Revision", v.revision(h.Revision))
	if v.Newest != "" && h.Revision != v.Newest {
		add("Newest", v.revision(v.Newest))
	}
	if h.After != "" {
		add("Ring", cmp.Or(h.Ring, "none")+", after "+h.After)
	} else {
		add("Ring", h.Ring)
	}
	for _, failure := range h.Failures {
		add("Failed", failure.Subject, failure.Message)
	}
	if h.Rejected != nil {
		add("Rejected", v.revision(h.Rejected.Revision), h.Rejected.Cause)
	}
	if h.Refused != nil {
		add("Refused", v.revision(h.Refused.Revision), h.Refused.Cause)
	}
	if h.Pin != nil {
		add("Pinned", v.pinTerms(h), h.Pin.Reason)
	}
	if h.Held != nil {
		add("Waiting", h.Held.Reason)
	}
	for _, hold := range h.Holds {
		add(holdLabel(hold.Message), hold.Subject, hold.Message)
	}
	for _, lease := range v.Leases {
		if lease.Host == h.Host {
			add("Lease", "group "+lease.Group, "taken "+ago(lease.Since, v.now))
		}
	}
	if h.ReportOnly {
		add("Mode", "report", "runs only plan")
	}
	if h.Drift > 0 {
		add("Drifted", count(h.Drift, "step")+" would change", listSome(h.DriftSteps, h.Drift))
	}
	for _, repair := range h.Repairs {
		add("Repaired", repair.Step, v.describeRepairs(repair.Runs, repair.Last))
	}
	if h.Deployed != nil {
		add("Deployed", ago(h.Deployed.Time, v.now), listSome(h.Deployed.Steps, h.Deployed.Count))
	}
	return details
}

// findHost also takes a name without its domain, if only one host has it.
func findHost(fleet *converge.Fleet, name string) (converge.FleetHost, error) {
	var found []converge.FleetHost
	var names []string
	for _, h := range fleet.Hosts {
		if h.Host == name {
			return h, nil
		}
		if strings.HasPrefix(strings.ToLower(h.Host)+".", strings.ToLower(name)+".") {
			found, names = append(found, h), append(names, oneLine(h.Host))
		}
	}
	switch len(found) {
	case 0:
		return converge.FleetHost{}, fmt.Errorf("%q is neither a host that has reported nor a command of fleet; \"hpt-agent fleet --verbose\" lists the hosts", name)
	case 1:
		return found[0], nil
	}
	return converge.FleetHost{}, fmt.Errorf("%q could be %s; give the whole name", name, listSome(names[:min(len(names), shownHosts)], len(names)))
}

func (c *cli) printFleetHost(v fleetView, h converge.FleetHost) {
	if c.json {
		h.Commits = v.Commits
		c.printJSON(h)
		return
	}
	c.printStatusRow("Host", oneLine(h.Host))
	for _, d := range v.details(h) {
		c.printStatusRow(d.Label, oneLine(d.Text))
	}
	for _, t := range v.halt() {
		c.printStatusRow(t.Label, oneLine(t.title()+" ("+t.Note+")"))
	}
}
