package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge"
)

func (c *cli) printPreview(p *converge.Preview, markdown bool) error {
	c.printDiagnostics(p.Diagnostics)
	c.printWarnings(p.Warnings)
	switch {
	case c.json:
		c.printJSON(p)
	case markdown:
		c.printf("%s", c.previewMarkdown(p))
	case p.Hosts > 0:
		for _, section := range previewSections(p) {
			c.printf("%s\n", c.paint.in(cyan, section.title+": "+c.hostList(section.hosts)))
			for line := range strings.Lines(section.body) {
				if in, ok := map[byte]colour{'+': green, '-': red, '~': yellow}[line[0]]; ok {
					line = c.paint.in(in, strings.TrimSuffix(line, "\n")) + "\n"
				}
				c.printf("%s", line)
			}
			c.printf("\n")
		}
		c.printf("%s\n", previewSummary(p))
	}
	for _, group := range p.Failures {
		for _, d := range group.Diagnostics {
			c.printDiagnostic(d, "Hosts: "+c.hostList(group.Hosts))
		}
	}
	if p.Error != "" {
		c.printError(p.Error)
	}
	if !p.Valid {
		return exitFailed
	}
	return nil
}

// A previewSection is what some hosts share. Its body is laid out like a diff.
type previewSection struct {
	title string
	hosts []string
	body  string
}

func previewSections(p *converge.Preview) (sections []previewSection) {
	for _, g := range p.Groups {
		var body strings.Builder
		for _, s := range g.Steps {
			body.WriteString(describeStepChange(s))
		}
		sections = append(sections, previewSection{count(len(g.Steps), "change") + " on " + count(len(g.Hosts), "host"), g.Hosts, body.String()})
	}
	for _, g := range p.Unchecked {
		var body strings.Builder
		for _, u := range g.Attributes {
			fmt.Fprintf(&body, "? %s  %s: %s\n", oneLine(u.Address), u.Attribute, oneLine(u.Reason))
		}
		sections = append(sections, previewSection{"Unchecked on " + count(len(g.Hosts), "host"), g.Hosts, body.String()})
	}
	for _, g := range p.BaseFailures {
		sections = append(sections, failureSection("Not compared, since the base does not compile, on ", g))
	}
	return sections
}

func failureSection(title string, g converge.FailureGroup) previewSection {
	return previewSection{title + count(len(g.Hosts), "host"), g.Hosts, listDiagnostics(g.Diagnostics)}
}

func listDiagnostics(diagnostics []converge.Diagnostic) string {
	var body strings.Builder
	for _, d := range diagnostics {
		place := d.File
		if d.Line > 0 {
			place += fmt.Sprint(":", d.Line)
		}
		fmt.Fprintf(&body, "! %s\n", oneLine(strings.TrimPrefix(place+": "+d.Summary, ": ")))
	}
	return body.String()
}

func describeStepChange(s converge.StepChange) string {
	text := map[string]string{"added": "+ ", "removed": "- ", "changed": "~ "}[s.Action] + oneLine(s.Address)
	if s.Pruned {
		text += "  (will be pruned)"
	}
	text += "\n"
	for _, f := range s.Fields {
		switch {
		case f.Diff != "":
			text += "    " + f.Field + ":\n"
		case f.From == "":
			text += "    " + f.Field + ": " + oneLine(f.To) + "\n"
		default:
			text += "    " + f.Field + ": " + oneLine(f.From) + " -> " + oneLine(cmp.Or(f.To, "(unset)")) + "\n"
		}
		for line := range strings.Lines(f.Diff) {
			text += line[:1] + "     " + line[1:]
		}
	}
	return text
}

func previewSummary(p *converge.Preview) string {
	summary := fmt.Sprintf("%d of %s would change", p.ChangedHosts, count(p.Hosts, "host"))
	if n := countHosts(p.Failures); n > 0 {
		summary += fmt.Sprintf("; %d would not compile", n)
	}
	if n := countHosts(p.BaseFailures); n > 0 {
		summary += fmt.Sprintf("; %d could not be compared", n)
	}
	return summary + "."
}

func countHosts(groups []converge.FailureGroup) int {
	hosts := map[string]bool{}
	for _, g := range groups {
		for _, host := range g.Hosts {
			hosts[host] = true
		}
	}
	return len(hosts)
}
