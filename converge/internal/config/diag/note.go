package diag

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
)

// A Note is the Extra of a diagnostic that needs special care.
type Note struct {
	// Topic stands in for a summary that differs from instance to instance.
	Topic string
	// Hard errors are mistakes rather than absent values, so try does not hide them.
	Hard bool
	// Secondary errors only follow from one that is reported elsewhere.
	Secondary bool
}

// NoteOf returns the note on d, or the zero Note.
func NoteOf(d *hcl.Diagnostic) Note {
	note, _ := d.Extra.(Note)
	return note
}

// On puts the note on each of diags.
func (n Note) On(diags hcl.Diagnostics) hcl.Diagnostics {
	for _, d := range diags {
		d.Extra = n
	}
	return diags
}

// About marks errors as one mistake, however many instances make it.
func About(topic string, diags hcl.Diagnostics) hcl.Diagnostics {
	return Note{Topic: topic, Hard: true}.On(diags)
}

// Absent is About for a missing value, which try may catch.
func Absent(topic string, diags hcl.Diagnostics) hcl.Diagnostics { return Note{Topic: topic}.On(diags) }

// Secondary marks errors as following from one that is reported elsewhere.
func Secondary(diags hcl.Diagnostics) hcl.Diagnostics {
	return Note{Secondary: true, Hard: true}.On(diags)
}

// Place returns diags with at as the subject of those that name no file.
func Place(diags hcl.Diagnostics, at hcl.Range) hcl.Diagnostics {
	placed := make(hcl.Diagnostics, len(diags))
	for i, d := range diags {
		if placed[i] = d; placeOf(d).File == "" {
			placed[i] = new(*d)
			placed[i].Subject = &at
		}
	}
	return placed
}

func placeOf(d *hcl.Diagnostic) syntax.Pos {
	if d.Subject == nil {
		return syntax.Pos{}
	}
	return syntax.At(*d.Subject)
}

// Distinct keeps the first diagnostic for each place and topic, so that one
// mistake in a loop or in many instances is reported once.
func Distinct(diags hcl.Diagnostics) hcl.Diagnostics {
	if len(diags) < 2 {
		return diags
	}
	return slices.Clip(slices.DeleteFunc(slices.Clone(diags), mistakes{}.repeats))
}

type mistakes map[mistake]bool

type mistake struct {
	at    syntax.Pos
	topic string
}

// repeats adds d, and reports whether its place and topic were there already.
func (m mistakes) repeats(d *hcl.Diagnostic) bool {
	key := mistake{placeOf(d), cmp.Or(NoteOf(d).Topic, d.Summary)}
	known := m[key]
	m[key] = true
	return known
}
