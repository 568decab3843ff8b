package main

import (
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge"
)

// shownHolders is how many of the hosts that have a group's leases are named.
const shownHolders = 5

// describeDisruption returns a line for each lease that the host has, and one for what it waits for.
func describeDisruption(d *converge.Disruption) string {
	var lines []string
	if d.Rebooting {
		lines = append(lines, "the host reboots after this run")
	}
	for _, group := range d.Leases {
		lines = append(lines, fmt.Sprintf("the host has a lease of group %q, until its checks pass", group))
	}
	switch holders := d.Holders; {
	case !d.Opens.IsZero():
		lines = append(lines, "a change waits for the window, which opens at "+localTime(d.Opens))
	case len(holders) > shownHolders:
		lines = append(lines, fmt.Sprintf("a change waits for a lease; they are with %s and %d more", oneLine(strings.Join(holders[:shownHolders], ", ")), len(holders)-shownHolders))
	case len(holders) > 0:
		lines = append(lines, "a change waits for a lease; they are with "+oneLine(strings.Join(holders, ", ")))
	case d.For != "":
		lines = append(lines, "a change waits for a lease")
	}
	return strings.Join(lines, "\n")
}
