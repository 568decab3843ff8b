package config

import (
	"sync"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
)

// A Place is the file that a compile is parsing or the expression that it is evaluating,
// or else the last of those. It may be read meanwhile. Nil keeps nothing.
type Place struct {
	mu sync.Mutex
	at syntax.Pos
}

// Error returns a diagnostic at the place.
func (p *Place) Error(summary, detail string) Diagnostic {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Diagnostic{Severity: SeverityError, Summary: summary, Detail: detail, File: p.at.File, Line: p.at.Line}
}

func (p *Place) moveTo(at syntax.Pos) (before syntax.Pos) {
	if p == nil {
		return before
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	before, p.at = p.at, at
	return before
}
