package config

import (
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
)

// An evaluator gives the declared names their values: it expands count and for_each,
// merges the blocks of one address, and resolves references. These need each other in
// an order that only the config knows, so each value is computed when first asked for.
type evaluator struct {
	options   *Options
	kinds     *kindTable
	diags     *diag.Collector
	sources   *diag.Sources
	limits    *limits
	files     *fileReader
	hiera     *hierarchies
	exprs     *interpreter
	loader    *loader
	overrides *overrideSet
	catalog   *catalog

	// waiting is the chain of values that are being computed, outermost first.
	waiting []*lazy
	// loops are the blocks whose instances have come from Hiera.
	loops []loop
}

// frame returns where the expressions of b are evaluated, for an instance in m.
func (e *evaluator) frame(b *body, m *module, each *instance) frame {
	in := b.frame()
	in.module, in.names, in.each = m, e, each
	return in
}

// resolve implements namespace.
func (e *evaluator) resolve(m *module, ref eval.Reference) (result, int) {
	switch k := e.kinds.byName[ref.Root]; {
	case ref.Root == "module":
		return e.resolveModule(m, ref)
	case ref.Root == "substrate":
		return e.resolveSubstrate(m, ref)
	case k != nil:
		return e.resolveStep(m, k, ref)
	}
	return e.resolveDefinition(m, ref)
}

// A lazy is a result that is computed at most once.
type lazy struct {
	result
	state progress
	name  func() string
}

type progress uint8

const (
	pending progress = iota
	running
	done
)

// once computes l, unless that is done or under way. The latter is a cycle,
// which at closes.
func (e *evaluator) once(l *lazy, at syntax.Pos, compute func() result) result {
	switch l.state {
	case running:
		var names []string
		for _, waiting := range e.waiting[slices.Index(e.waiting, l):] {
			names = append(names, waiting.name())
		}
		return failure(diag.About("cycle", at.Error("references form a cycle: "+strings.Join(append(names, names[0]), " -> "),
			"Give one of them a value that does not need the others.")))
	case pending:
		l.state, e.waiting = running, append(e.waiting, l)
		defer func() { l.state, e.waiting = done, e.waiting[:len(e.waiting)-1] }()
		l.result = compute()
		l.diags, l.steps = slices.Clip(diag.Distinct(l.diags)), slices.Clip(distinct(l.steps))
	case done:
	}
	return l.result
}

// value reads setting number i of p.
func (e *evaluator) value(p *part, i int) result {
	s := p.settings[i]
	if s.Expr == nil {
		return e.exprs.read(s, e.frame(p.body, p.module, p.each), p.owner)
	}
	if p.values == nil {
		p.values = make([]*lazy, len(p.settings))
	}
	if p.values[i] == nil {
		p.values[i] = &lazy{name: func() string { return s.field.Name + " of " + p.owner() }}
	}
	return e.once(p.values[i], s.Pos, func() result { return e.exprs.read(s, e.frame(p.body, p.module, p.each), p.owner) })
}
