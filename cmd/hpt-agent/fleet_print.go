package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/hpt-agent/hpt-agent/converge"
)

const (
	// shownHosts is how many hosts of a group are named without --verbose.
	shownHosts = 5
	// shownDeployed is how many of the newest revision's steps are.
	shownDeployed = 5
)

func (c *cli) printFleet(fleet *converge.Fleet) {
	c.printWarnings(fleet.Warnings)
	if c.json {
		c.printJSON(fleet)
		return
	}
	v := fleetView{fleet, time.Now()}
	if len(fleet.Hosts) == 0 {
		c.printf("No host has reported to this bucket.\n")
	} else {
		c.printRevisions(v)
	}
	c.printTopics("Halted", yellow, v.halt())
	c.printTopics("Failures", red, v.failures())
	c.printTopics("Gates", cyan, v.gates())
	c.printTopics("Pins", cyan, v.pins())
	c.printTopics("Holds", cyan, v.holds())
	c.printTopics("Leases", cyan, v.leases())
	c.printTopics("Drift", yellow, slices.Concat(v.repairedDrift(), v.unrepairedDrift()))
	deployed := v.deployments()
	if more := len(deployed) - shownDeployed; more > 0 && !c.verbose {
		deployed = append(deployed[:shownDeployed], topic{Text: "and " + count(more, "more step")})
	}
	c.printTopics("Deployed", green, deployed)
	c.printSilent(v)
}

func (c *cli) printRevisions(v fleetView) {
	seen := map[string]time.Time{}
	for _, h := range v.Hosts {
		seen[h.Host] = h.Seen
	}
	revisions := []string{v.Newest}
	table := tabwriter.NewWriter(escapingWriter{c.out}, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "RING\tREVISION\tRESULT\tCOUNT\tHOSTS\tOLDEST REPORT") // as in printf
	for _, g := range v.Revisions {
		oldest := slices.MinFunc(g.Hosts, func(a, b string) int { return seen[a].Compare(seen[b]) })
		_, _ = fmt.Fprintf(table, "%s\t%.12s\t%s\t%d\t%s\t%s\n", oneLine(cmp.Or(g.Ring, "-")), oneLine(cmp.Or(g.Revision, "-")), oneLine(g.Result),
			len(g.Hosts), c.hostList(g.Hosts), ago(seen[oldest], v.now))
		if !slices.Contains(revisions, g.Revision) {
			revisions = append(revisions, g.Revision)
		}
	}
	_ = table.Flush()

	revisions = slices.DeleteFunc(revisions, func(revision string) bool { return describeCommit(v.Commits, revision, v.now) == "" })
	c.printHeading("Commits", faint, len(revisions))
	for _, revision := range revisions {
		c.printf("  %s\n", v.revision(revision))
	}
}

func (c *cli) printHeading(title string, colour colour, entries int) {
	if entries > 0 {
		c.printf("\n%s\n", c.paint.in(colour, title))
	}
}

func (c *cli) printTopics(heading string, colour colour, topics []topic) {
	c.printHeading(heading, colour, len(topics))
	for _, t := range topics {
		c.printf("  %s\n", oneLine(t.title()))
		if t.Note != "" {
			c.printf("    %s\n", oneLine(t.Note))
		}
		if len(t.Hosts) > 0 {
			c.printf("    %s: %s\n", count(len(t.Hosts), "host"), c.hostList(t.Hosts))
		}
	}
}

func (c *cli) printSilent(v fleetView) {
	c.printHeading("Silent", yellow, len(v.Silent))
	shown := 0
	for _, host := range v.Hosts {
		if host.Silent && (shown < shownHosts || c.verbose) {
			c.printf("  %s: last heard from %s, %s on %s\n", oneLine(host.Host), ago(host.Seen, v.now), oneLine(host.Result), v.revision(host.Revision))
			shown++
		}
	}
	if more := len(v.Silent) - shown; more > 0 {
		c.printf("  and %d more\n", more)
	}
}

func (c *cli) printUnawaited(d converge.Deployment) {
	c.printHeading("Not awaited", yellow, len(d.Silent)+len(d.Paused)+len(d.Pinned)+len(d.ReportOnly))
	for _, group := range []struct {
		why   string
		hosts []string
	}{{"silent", d.Silent}, {"paused", d.Paused}, {"pinned", d.Pinned}, {"only reporting", d.ReportOnly}} {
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
