package config

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
)

// A definition is a named value: a local, a variable, a data source, a substrate, an output or an export.
type definition struct {
	lazy
	module *module
	// key is how a reference spells it: local.x, var.x, data.hiera5.x; or output.x or export.x.
	key  string
	body *body
	// optional says that something switched off refers to it, so it need not work here.
	optional bool
}

func newDefinition(m *module, key string, b *body) *definition {
	return &definition{lazy: lazy{name: func() string { return m.prefix + key }}, module: m, key: key, body: b}
}

// compute returns the value of d, which at asks for.
func (e *evaluator) compute(d *definition, at syntax.Pos) result {
	return e.once(&d.lazy, at, func() result {
		switch m, b := d.module, d.body; b.Type {
		case "locals":
			return e.exprs.evaluate(b.Attributes[0], e.frame(b, m, nil))
		case "variable":
			return e.variable(m, b)
		case "output":
			return e.output(m, b)
		case "export":
			return e.export(m, b)
		case "data":
			return e.data(m, b)
		default:
			return e.substrate(d)
		}
	})
}

// resolveDefinition resolves local.NAME, var.NAME and data.TYPE.NAME.
func (e *evaluator) resolveDefinition(m *module, ref eval.Reference) (result, int) {
	if ref.Root != "data" {
		return e.definition(m, ref.Root+".", ref.Keys[0].Text, ref.At), 1
	}
	if len(ref.Keys) < 2 {
		return failure(diag.About("name", ref.At.Error("the data source has no name", "Write data.TYPE.NAME.value."))), 0
	}
	r := e.definition(m, "data.", ref.Keys[0].Text+"."+ref.Keys[1].Text, ref.At)
	if ref.AsAddress && len(ref.Keys) == 2 && !r.failed() {
		r.value = cty.EmptyTupleVal // it is read before any step runs
	}
	return r, 2
}

func (e *evaluator) definition(m *module, prefix, name string, at syntax.Pos) result {
	d := m.definitions[prefix+name]
	if d == nil {
		missing := m.prefix + prefix + name
		return failure(e.diags.Undeclared(prefix+name, at.Error(missing+" is not declared", e.diags.Suggest(name, func() []string { return m.names(prefix) }))))
	}
	return e.compute(d, at)
}

func (m *module) names(prefix string) []string {
	var names []string
	for _, d := range m.defined {
		if name, ok := strings.CutPrefix(d.key, prefix); ok {
			names = append(names, name)
		}
	}
	return names
}

// markOptional marks the definitions that attributes refer to, and those that they refer to.
func (m *module) markOptional(attributes []*syntax.Attribute) {
	if len(m.defined) == 0 {
		return
	}
	type mention struct {
		module    *module
		attribute *syntax.Attribute
	}
	var queue []mention
	push := func(m *module, attributes ...*syntax.Attribute) {
		for _, attribute := range attributes {
			if attribute != nil && attribute.Expr != nil {
				queue = append(queue, mention{m, attribute})
			}
		}
	}
	for push(m, attributes...); len(queue) > 0; queue = queue[1:] {
		m := queue[0].module
		for _, traversal := range hclsyntax.Variables(queue[0].attribute.Expr) {
			d := m.definitionAt(traversal)
			if d == nil || d.optional {
				continue
			}
			d.optional = true
			push(m, d.body.Attributes...)
			if name, ok := strings.CutPrefix(d.key, "var."); ok && m.call != nil {
				push(m.call.module, m.call.argument(name))
			}
		}
	}
}

func (m *module) definitionAt(traversal hcl.Traversal) *definition {
	key := traversal.RootName()
	for _, part := range traversal[1:] {
		if attribute, ok := part.(hcl.TraverseAttr); ok {
			key = fmt.Sprintf("%s.%s", key, attribute.Name)
		}
		if d := m.definitions[key]; d != nil {
			return d
		}
	}
	return nil
}

// checkUnused evaluates the definitions that nothing asked for, so that their
// mistakes are found too. What only a switched-off step wants is left alone.
func (e *evaluator) checkUnused(written []*node) {
	for _, n := range written {
		for _, p := range n.parts {
			if n.off || n.merged != nil && !n.has(p) {
				n.module.markOptional(p.Attributes)
			}
		}
	}
	for i := 0; i < len(e.catalog.modules) && !e.diags.Halted(); i++ {
		for _, d := range e.catalog.modules[i].defined {
			if d.state == pending && !d.optional {
				e.diags.Report(e.compute(d, d.body.Pos).diags)
			}
		}
	}
}
