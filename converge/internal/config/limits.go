package config

import (
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
)

const (
	maxDeclarations = 1_000_000
	maxLinks        = 5_000_000
)

// limits counts what could otherwise grow without bound. Each method reports
// whether the compile may go on, and halts it at the given place if not.
type limits struct {
	ctx                                 context.Context
	diags                               *diag.Collector
	steps, modules, declarations, links int
}

func (l *limits) addSteps(count int, at syntax.Pos) bool {
	l.steps += count
	return l.check(at)
}

func (l *limits) addModules(count int, at syntax.Pos) bool {
	l.modules += count
	return l.check(at)
}

func (l *limits) addDeclarations(count int, at syntax.Pos) bool {
	l.declarations += count
	return l.check(at)
}

func (l *limits) addLinks(count int, at syntax.Pos) bool {
	l.links += count
	return l.check(at)
}

func (l *limits) check(at syntax.Pos) bool {
	switch {
	case l.diags.Halted():
	case l.steps > syntax.MaxSteps:
		l.diags.Halt(syntax.TooManySteps(at))
	case l.modules > syntax.MaxSteps || l.declarations > maxDeclarations:
		l.diags.Halt(at.Error("modules expand past the limit of 100,000 instances or a million declarations", "Call fewer modules."))
	case l.links > maxLinks:
		l.diags.Halt(at.Error("steps name each other more often than the limit of five million times", "Steps run in written order, so most need no depends_on."))
	case l.ctx.Err() != nil:
		l.diags.Halt(at.Error("cannot finish compiling: "+l.ctx.Err().Error(), ""))
	}
	return !l.diags.Halted()
}
