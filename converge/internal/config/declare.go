package config

import (
	"fmt"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// declare adds the blocks of s to m.
func (l *loader) declare(m *module, s *source) {
	m.files++
	m.emptyLists = append(m.emptyLists, s.emptyLists...)
	for _, b := range s.bodies {
		if !l.limits.addDeclarations(1, b.Pos) {
			return
		}
		if b.isUnknown {
			m.unknownBlocks = append(m.unknownBlocks, b)
			continue
		}
		switch b.Type {
		case "kind":
			l.declareKind(m, b)
		case "resource":
			m.declareStep(b)
		case "module":
			l.declareCall(m, b)
		case "provider":
			if m.provider != nil {
				l.declaredTwice(b.title(), m.provider.Pos, b.Pos)
			}
			m.provider = b
		case "locals":
			l.declareLocals(m, b)
		case "variable":
			l.define(m, "var."+b.Labels[0], b)
		case "output":
			l.define(m, b.title(), b)
		case "export":
			l.declareExport(m, b)
		case "data":
			l.declareData(m, b)
		case "substrate":
			l.declareSubstrate(m, b)
		}
	}
}

func (l *loader) define(m *module, key string, b *body) {
	if first := m.definitions[key]; first != nil {
		l.declaredTwice(key, first.body.Pos, b.Pos)
		return
	}
	d := newDefinition(m, key, b)
	m.definitions[key], m.defined = d, append(m.defined, d)
}

func (l *loader) declareLocals(m *module, b *body) {
	if !l.limits.addDeclarations(len(b.Attributes), b.Pos) {
		return
	}
	for i, attribute := range b.Attributes {
		alone := &body{Block: &syntax.Block{Pos: attribute.Pos, Type: b.Type, Attributes: b.Attributes[i : i+1]}, source: b.source}
		l.define(m, "local."+attribute.Name, alone)
	}
}

func (l *loader) declareCall(m *module, b *body) {
	if first := m.calls[b.Labels[0]]; first != nil {
		l.declaredTwice(b.title(), first.Pos, b.Pos)
		return
	}
	k := &call{declaration: m.append(b), byIndex: map[string]*module{}}
	k.call, k.name = k, k.address
	m.calls[b.Labels[0]] = k
}

func (l *loader) declareData(m *module, b *body) {
	l.define(m, b.title(), b)
	if l.cached.kinds.dataKind(b) != nil {
		l.catalog.targets[m.prefix+b.title()] = &target{class: "data." + b.Labels[0], definition: m.definitions[b.title()], decoded: map[string]step.Identified{}}
	}
}

// declareSubstrate lets a block override, attribute by attribute, one with the
// same alias in an earlier file. So each role can declare what it uses.
func (l *loader) declareSubstrate(m *module, b *body) {
	alias, ok := l.aliasOf(b)
	if !ok {
		l.diags.Suppress("substrate", false)
		return
	}
	key := b.title() + "." + alias
	earlier := m.substrates[key]
	if len(earlier) > 0 && earlier[len(earlier)-1].source == b.source {
		l.declaredTwice(key, earlier[len(earlier)-1].Pos, b.Pos)
		return
	}
	if m.substrates == nil {
		m.substrates = map[string][]*body{}
	}
	if m.substrates[key] = append(earlier, b); earlier == nil {
		l.define(m, key, b)
		l.catalog.targets[m.prefix+key] = &target{class: "substrate", definition: m.definitions[key]}
	}
}

func (l *loader) aliasOf(b *body) (string, bool) {
	s, ok := b.setting("alias")
	if !ok {
		return "", false
	}
	r := l.exprs.read(s, b.frame(), b.title)
	if !r.failed() && (r.value.IsNull() || !hclsyntax.ValidIdentifier(schema.Text(r.value))) {
		r = failure(s.invalid(b.title(), "it is no name", `Use letters, digits, _ and -, as in "local".`))
	}
	l.diags.Report(r.diags)
	return schema.Text(r.value), !r.failed()
}

func (l *loader) declaredTwice(name string, first, second syntax.Pos) {
	l.diags.Report(second.Error(name+" is declared twice", fmt.Sprintf("It is also declared at %s. Rename or remove one; only steps override each other.", first)))
}
