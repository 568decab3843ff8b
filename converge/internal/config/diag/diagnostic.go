// Package diag collects the errors and warnings of a compile, and makes them fit
// to show: once each, in order, with their line quoted and no secret in it. It
// knows nothing of steps or values.
package diag

import "slices"

// The severities.
const (
	SeverityError   = "error"
	SeverityWarning = "warning"
)

// A Diagnostic is an error or a warning. It shows no secret.
type Diagnostic struct {
	Severity string `json:"severity"`
	// Summary is the cause, and Detail the way out.
	Summary string `json:"summary"`
	Detail  string `json:"detail,omitempty"`
	File    string `json:"file,omitempty"`
	// Line is 0 if the whole file is meant.
	Line int `json:"line,omitempty"`
	// Source is the text of that line, shortened.
	Source string `json:"source,omitempty"`
}

// Diagnostics are in the order of their files and lines.
type Diagnostics []Diagnostic

// HasErrors reports whether any is an error.
func (d Diagnostics) HasErrors() bool {
	return slices.ContainsFunc(d, func(one Diagnostic) bool { return one.Severity == SeverityError })
}
