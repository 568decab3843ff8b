package main

import (
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge"
)

const (
	// markdownItems is how many lines a list has without --verbose.
	markdownItems = 10
	// markdownSpan is the most characters of one piece of a host's text.
	markdownSpan = 400
)

// fleetMarkdown has no table, which few chats show.
func (c *cli) fleetMarkdown(v fleetView) string {
	o := v.overview()
	var out strings.Builder
	fmt.Fprintf(&out, "## %s\n\n", o.Headline)
	if v.Newest != "" {
		fmt.Fprintf(&out, "The newest revision, %s, is %s.\n\n", codeSpan(v.revision(v.Newest)), o.Progress)
	}
	list := func(title string, items []string) {
		for i, item := range items {
			if i == 0 {
				fmt.Fprintf(&out, "### %s\n\n", title)
			}
			if !c.verbose && (i == markdownItems || out.Len()+len(item) > maxMarkdown) {
				fmt.Fprintf(&out, "- and %d more\n", len(items)-i)
				break
			}
			out.WriteString(item)
		}
		if len(items) > 0 {
			out.WriteString("\n")
		}
	}
	list("Needs attention", c.topicItems(o.attention))
	list("Rings", c.ringItems(v, o.rings))
	list("Held on purpose", c.topicItems(o.intended))
	list("Drift and changes", c.topicItems(o.changes))
	fmt.Fprintf(&out, "As of %s.\n", localTime(v.now))
	return out.String()
}

func (c *cli) topicItems(topics []topic) (items []string) {
	for _, t := range topics {
		item := fmt.Sprintf("- **%s** %s\n", t.Label, codeSpan(t.title()))
		if t.Note != "" {
			item += "  - " + codeSpan(t.Note) + "\n"
		}
		if len(t.Hosts) > 0 {
			item += "  - " + c.hostsItem(t.Hosts) + "\n"
		}
		items = append(items, item)
	}
	return items
}

func (c *cli) hostsItem(hosts []string) string {
	names := hosts
	if !c.verbose {
		names = hosts[:min(len(hosts), shownHosts)]
	}
	spans := make([]string, len(names))
	for i, name := range names {
		spans[i] = codeSpan(name)
	}
	return count(len(hosts), "host") + ": " + listSome(spans, len(hosts))
}

func (c *cli) ringItems(v fleetView, rings []ringProgress) (items []string) {
	for _, ring := range rings {
		name := "No ring"
		if ring.Name != "" {
			name = "Ring " + codeSpan(ring.Name)
		}
		item := fmt.Sprintf("- %s: %d of %d on the newest revision\n", name, ring.OnNewest, ring.Hosts)
		for i, g := range ring.Groups {
			if i == markdownItems && !c.verbose {
				item += fmt.Sprintf("  - and %d more\n", len(ring.Groups)-i)
				break
			}
			item += fmt.Sprintf("  - %s: %s, %s\n", codeSpan(v.revision(g.Revision)), codeSpan(g.Result), c.hostsItem(g.Hosts))
		}
		for _, wait := range ring.Waits {
			item += "  - " + codeSpan(wait) + "\n"
		}
		items = append(items, item)
	}
	return items
}

func hostMarkdown(v fleetView, h converge.FleetHost) string {
	var out strings.Builder
	fmt.Fprintf(&out, "## Host %s is %s\n\n", codeSpan(h.Host), v.standingOf(h))
	for _, d := range v.details(h) {
		fmt.Fprintf(&out, "- **%s** %s\n", d.Label, codeSpan(d.Text))
	}
	fmt.Fprintf(&out, "\nAs of %s.\n", localTime(v.now))
	return out.String()
}

// codeSpan keeps text from becoming markup, a link or a mention. Chats know no longer
// delimiter than one backtick, so the text may have none. Some read <!here> and <URL>
// even in code, which an invisible word joiner prevents.
func codeSpan(text string) string {
	text = strings.NewReplacer("`", "'", "<", "<\u2060").Replace(oneLine(clipText(text, markdownSpan)))
	if strings.TrimSpace(text) == "" {
		return "none"
	}
	return "`" + text + "`"
}

// clipText cuts text to most characters, and says so.
func clipText(text string, most int) string {
	for at := range text {
		if most--; most < 0 {
			return text[:at] + "..."
		}
	}
	return text
}
