package eval

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
)

// A Note is the Extra of a diagnostic that needs special care.
type Note struct {
	// Topic stands in for a summary that differs from instance to instance.
	Topic string
	// Hard errors are mistakes rather than absent values, so try does not hide them.
	Hard bool
	// Silent errors only follow from one that is reported elsewhere.
	Silent bool
}

// NoteOf returns the note on diag, or the zero Note.
func NoteOf(diag *hcl.Diagnostic) Note {
	note, _ := diag.Extra.(Note)
	return note
}

// On puts the note on each of diags.
func (n Note) On(diags hcl.Diagnostics) hcl.Diagnostics {
	for _, diag := range diags {
		diag.Extra = n
	}
	return diags
}

// Distinct keeps the first diagnostic for each place and topic, so that one
// mistake in a loop or in many instances is told once.
func Distinct(diags hcl.Diagnostics) hcl.Diagnostics {
	if len(diags) < 2 {
		return diags
	}
	var kept hcl.Diagnostics
	var seen Seen
	for _, diag := range diags {
		if seen.First(diag) {
			kept = append(kept, diag)
		}
	}
	return kept[:len(kept):len(kept)]
}

// Seen remembers places and topics. The zero value is ready.
type Seen struct{ keys map[seenKey]bool }

type seenKey struct {
	at    syntax.Pos
	topic string
}

// First reports whether nothing like diag has been seen yet.
func (s *Seen) First(diag *hcl.Diagnostic) bool {
	key := seenKey{topic: NoteOf(diag).Topic}
	if key.topic == "" {
		key.topic = diag.Summary
	}
	if diag.Subject != nil {
		key.at = syntax.At(*diag.Subject)
	}
	if s.keys == nil {
		s.keys = map[seenKey]bool{}
	}
	first := !s.keys[key]
	s.keys[key] = true
	return first
}
