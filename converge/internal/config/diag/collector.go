package diag

import (
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
)

// maxReported keeps a generated file that is wrong throughout from taking
// minutes to explain.
const maxReported = 200

// A Collector gathers the diagnostics of one compile.
type Collector struct {
	reported hcl.Diagnostics
	seen     mistakes
	// secondary is shown only if the error that caused it never comes.
	secondary       hcl.Diagnostics
	dropped, halted bool

	// suppressed holds the starts of addresses that may seem undeclared. True
	// means switched off; false means that an error has been reported.
	suppressed  map[string]bool
	suppressAll bool
}

// NewCollector returns an empty Collector.
func NewCollector() *Collector { return &Collector{seen: mistakes{}, suppressed: map[string]bool{}} }

// Report adds those of diags that are new.
func (c *Collector) Report(diags hcl.Diagnostics) {
	for _, d := range diags {
		switch {
		case c.halted:
		case NoteOf(d).Secondary:
			c.secondary = hcl.Diagnostics{d}
		case c.Full() && (d.Severity != hcl.DiagError || c.HasErrors()):
			c.dropped = true
		case !c.seen.repeats(d):
			c.reported = append(c.reported, d)
		}
	}
}

// Halt reports a limit that was passed, if there is one. Later reports would only
// follow from it, so they are ignored.
func (c *Collector) Halt(limit hcl.Diagnostics) {
	c.Report(limit)
	c.halted = c.halted || limit != nil
}

// Halted reports whether a limit was passed.
func (c *Collector) Halted() bool { return c.halted }

// HasErrors reports whether an error has been reported.
func (c *Collector) HasErrors() bool { return c.reported.HasErrors() }

// Full reports whether further diagnostics are dropped, and so are not worth wording.
func (c *Collector) Full() bool { return len(c.reported) >= maxReported }

// Suggest is suggest.Among for candidates that are costly to list.
func (c *Collector) Suggest(name string, candidates func() []string) string {
	if c.Full() {
		return ""
	}
	return suggest.Among(name, candidates())
}

// Diagnostics returns all that was reported, with lines quoted from sources.
func (c *Collector) Diagnostics(sources *Sources) Diagnostics {
	diags := c.reported
	if !diags.HasErrors() {
		diags = append(diags, c.secondary...)
	}
	slices.SortStableFunc(diags, func(a, b *hcl.Diagnostic) int { return sources.compare(placeOf(a), placeOf(b)) })
	var shown Diagnostics
	for _, d := range diags {
		shown = append(shown, sources.show(d))
	}
	if c.dropped {
		shown = append(shown, Diagnostic{Severity: SeverityWarning, Summary: "more messages are left out", Detail: "Mend these first."})
	}
	return shown
}
