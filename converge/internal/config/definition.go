package config

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
)

// A definition is a named value: a local, a variable, a data source or an output.
type definition struct {
	lazy
	// key is how a reference spells it: local.x, var.x, data.hiera5.x; or output.x.
	key     string
	body    *body
	compute func() result
	// spared says that something switched off refers to it, so it need not work here.
	spared bool
}

func (c *compiler) define(m *module, key string, b *body, compute func() result) {
	if first := m.definitions[key]; first != nil {
		c.declaredTwice(key, first.body.Pos, b.Pos)
		return
	}
	d := &definition{key: key, body: b, compute: compute}
	d.name = func() string { return m.prefix + key }
	m.definitions[key], m.defined = d, append(m.defined, d)
}

func (c *compiler) declareLocals(m *module, b *body) {
	if !c.spend(&c.spent.declarations, len(b.Attributes), b.Pos) {
		return
	}
	for i, attribute := range b.Attributes {
		alone := &body{Block: &syntax.Block{Pos: attribute.Pos, Attributes: b.Attributes[i : i+1]}, source: b.source}
		c.define(m, "local."+attribute.Name, alone, func() result { return c.evaluate(attribute, b.frame(m, nil)) })
	}
}

// resolveDefinition resolves local.NAME, var.NAME and data.TYPE.NAME.
func (c *compiler) resolveDefinition(ref eval.Reference) (result, int) {
	if ref.Root != "data" {
		return c.definition(c.frame.module, ref.Root+".", ref.Keys[0].Text, ref.At), 1
	}
	if len(ref.Keys) < 2 {
		return failure(about("name", ref.At.Error("the data source has no name", "Write data.TYPE.NAME.value."))), 0
	}
	r := c.definition(c.frame.module, "data.", ref.Keys[0].Text+"."+ref.Keys[1].Text, ref.At)
	if ref.AsAddress && len(ref.Keys) == 2 && !r.failed() {
		r.value = cty.EmptyTupleVal // it is read before any step runs
	}
	return r, 2
}

func (c *compiler) definition(m *module, prefix, name string, at syntax.Pos) result {
	d := m.definitions[prefix+name]
	if d == nil {
		missing := m.prefix + prefix + name
		return failure(c.undeclared(prefix+name, at.Error(missing+" is not declared", c.among(name, func() []string { return m.names(prefix) }))))
	}
	return c.once(&d.lazy, at, d.compute)
}

// among suggests one of many candidates, unless the message would be dropped.
func (c *compiler) among(name string, candidates func() []string) string {
	if c.full() {
		return ""
	}
	return suggest.Among(name, candidates())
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

// spare marks the definitions that attributes refer to, and those that they refer to.
func (c *compiler) spare(m *module, attributes []*syntax.Attribute) {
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
			d := m.mentioned(traversal)
			if d == nil || d.spared {
				continue
			}
			d.spared = true
			push(m, d.body.Attributes...)
			if name, ok := strings.CutPrefix(d.key, "var."); ok && m.call != nil {
				push(m.call.module, m.call.argument(name))
			}
		}
	}
}

func (m *module) mentioned(traversal hcl.Traversal) *definition {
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
func (c *compiler) checkUnused(written []*node) {
	for _, n := range written {
		for _, p := range n.parts {
			if n.off || n.merged != nil && !n.has(p) {
				c.spare(n.module, p.Attributes)
			}
		}
	}
	for i := 0; i < len(c.modules) && !c.halted(); i++ {
		for _, d := range c.modules[i].defined {
			if d.state == fresh && !d.spared {
				c.report(c.once(&d.lazy, d.body.Pos, d.compute).diags)
			}
		}
	}
}
