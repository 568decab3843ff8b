package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/hpt-agent/hpt-agent/converge"
)

// shownHosts is how many hosts of a group are named without --verbose.
const shownHosts = 5

func (c *cli) printFleet(fleet *converge.Fleet) {
	c.printWarnings(fleet.Warnings)
	if c.json {
		c.printJSON(fleet)
		return
	}
	if len(fleet.Hosts) == 0 {
		c.printf("No host has reported to this bucket.\n")
		return
	}
	table := tabwriter.NewWriter(escapingWriter{c.out}, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "RING\tREVISION\tRESULT\tCOUNT\tHOSTS") // as in printf
	for _, g := range fleet.Revisions {
		_, _ = fmt.Fprintf(table, "%s\t%.12s\t%s\t%d\t%s\n", oneLine(cmp.Or(g.Ring, "-")), oneLine(cmp.Or(g.Revision, "-")), oneLine(g.Result), len(g.Hosts), c.hostList(g.Hosts))
	}
	_ = table.Flush()

	c.printHeading("Failures", red, len(fleet.Failures))
	for _, g := range fleet.Failures {
		c.printGroup(g.Subject+": "+g.Message, g.Hosts)
	}
	c.printHeading("Gates", cyan, len(fleet.Gates))
	for _, g := range fleet.Gates {
		title := "no ring"
		if g.Ring != "" {
			title = "ring " + g.Ring
		}
		if g.Stalled {
			title += " is stalled"
		}
		c.printGroup(title+": "+g.Reason, g.Hosts)
	}
	c.printHeading("Holds", cyan, len(fleet.Holds))
	for _, g := range fleet.Holds {
		c.printGroup(g.Subject+": "+g.Message, g.Hosts)
	}
	c.printDrift(fleet)
	c.printSilent(fleet)
}

// printDrift shows what the hosts with mode = "report" would change.
func (c *cli) printDrift(fleet *converge.Fleet) {
	hosts := map[int][]string{}
	for _, host := range fleet.Hosts {
		if host.Drift > 0 && !host.Silent {
			hosts[host.Drift] = append(hosts[host.Drift], host.Host)
		}
	}
	c.printHeading("Drift", yellow, len(hosts))
	for _, steps := range slices.Backward(slices.Sorted(maps.Keys(hosts))) {
		c.printGroup(count(steps, "step")+" would change", hosts[steps])
	}
}

func (c *cli) printHeading(title string, colour colour, entries int) {
	if entries > 0 {
		c.printf("\n%s\n", c.paint.in(colour, title))
	}
}

func (c *cli) printGroup(title string, hosts []string) {
	c.printf("  %s\n    %s: %s\n", oneLine(title), count(len(hosts), "host"), c.hostList(hosts))
}

func (c *cli) printSilent(fleet *converge.Fleet) {
	c.printHeading("Silent", yellow, len(fleet.Silent))
	shown := 0
	for _, host := range fleet.Hosts {
		if host.Silent && (shown < shownHosts || c.verbose) {
			c.printf("  %s: last heard from at %s, %s on %.12s\n", oneLine(host.Host), host.Seen.Format("2006-01-02 15:04 MST"), oneLine(host.Result), oneLine(cmp.Or(host.Revision, "no revision")))
			shown++
		}
	}
	if more := len(fleet.Silent) - shown; more > 0 {
		c.printf("  and %d more\n", more)
	}
}

func (c *cli) printUnawaited(d converge.Deployment) {
	c.printHeading("Not awaited", yellow, len(d.Silent)+len(d.Paused)+len(d.ReportOnly))
	for _, group := range []struct {
		why   string
		hosts []string
	}{{"silent", d.Silent}, {"paused", d.Paused}, {"only reporting", d.ReportOnly}} {
		if len(group.hosts) > 0 {
			c.printf("  %s: %s\n", group.why, c.hostList(group.hosts))
		}
	}
}

func (c *cli) hostList(hosts []string) string {
	if len(hosts) <= shownHosts || c.verbose {
		return oneLine(strings.Join(hosts, ", "))
	}
	return fmt.Sprintf("%s and %d more", oneLine(strings.Join(hosts[:shownHosts], ", ")), len(hosts)-shownHosts)
}
