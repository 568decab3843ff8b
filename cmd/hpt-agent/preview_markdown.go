package main

import (
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge"
)

// GitHub refuses a comment of more than 65,536 characters.
const (
	maxMarkdown = 60_000
	maxSection  = 20_000
)

// previewMarkdown puts all that comes from the repository or from a host inside
// a fence, where it cannot pass for the preview's own words.
func (c *cli) previewMarkdown(p *converge.Preview) string {
	var out strings.Builder
	out.WriteString("## hpt-agent preview\n\n")
	if p.Hosts > 0 {
		out.WriteString(previewSummary(p) + "\n\n")
	}
	if p.Error != "" {
		out.WriteString("### Error\n\n" + fenced(p.Error+"\n"))
	}
	// Among them are the steps and the hosts that the preview leaves out.
	warnings := listDiagnostics(p.Diagnostics)
	for _, warning := range p.Warnings {
		warnings += "! " + oneLine(warning) + "\n"
	}
	if warnings != "" {
		out.WriteString("### Warnings\n\n" + fenced(warnings))
	}
	var sections []previewSection
	for _, g := range p.Failures {
		sections = append(sections, failureSection("Would not compile on ", g))
	}
	sections = append(sections, previewSections(p)...)
	for i, section := range sections {
		text := "### " + section.title + "\n\n" + fenced("# "+c.hostList(section.hosts)+"\n"+section.body)
		if out.Len()+len(text) > maxMarkdown {
			fmt.Fprintf(&out, "Left out for length: %s. Run `hpt-agent preview` to see everything.\n", count(len(sections)-i, "more group"))
			break
		}
		out.WriteString(text)
	}
	return out.String()
}

func fenced(text string) string {
	if len(text) > maxSection {
		text = text[:strings.LastIndexByte(text[:maxSection], '\n')+1] + "(the rest is left out for length)\n"
	}
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "diff\n" + text + fence + "\n\n"
}
