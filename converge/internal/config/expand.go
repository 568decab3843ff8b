package config

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// expandModule gives every step of m, and of the modules that it calls, its address.
func (c *compiler) expandModule(m *module) {
	for _, d := range m.declarations {
		if c.halted() {
			return
		}
		if d.call == nil {
			c.expand(d)
			continue
		}
		if r := c.instantiate(d.call, d.Pos); r.diags != nil {
			c.report(r.diags)
			c.excused.add(d.call.address(), !r.failed())
		}
		for _, inner := range d.call.instances {
			c.expandModule(inner)
		}
	}
}

// expand makes a part for each instance of d, once.
func (c *compiler) expand(d *declaration) {
	if d.state != fresh {
		return
	}
	m := d.module
	d.state = busy
	m.expanding[d.kind]++
	defer func() {
		d.state = done
		m.expanding[d.kind]--
	}()
	r := c.repeat(d.body, m)
	if !c.spend(&c.spent.steps, len(r.instances), d.Pos) {
		return
	}
	var group *family
	if d.label() != "" && r.repeated && r.diags == nil {
		group = c.family(d, r.counted)
	}
	if len(r.instances) == 0 {
		c.spare(m, d.Attributes)
		if name := d.staticName(); name != "" && group == nil {
			c.excused.add(string(m.address(d.kind, name)), true)
		}
	}
	for _, each := range r.instances {
		p := &part{body: d.body, module: m, file: d.file, rank: d.rank, order: d.order, each: each, after: r.steps}
		d.parts = append(d.parts, p)
		name, faults := d.staticName(), r.diags
		if faults == nil {
			name, faults = c.nameOfPart(p)
		}
		c.join(p, name, group)
		p.node.faults = append(p.node.faults, faults...)
	}
}

func (c *compiler) family(d *declaration, counted bool) *family {
	address := d.module.address(d.kind, d.label())
	f := c.families[address]
	if f == nil {
		f = &family{address: address, rank: d.rank, counted: counted}
		c.families[address] = f
	}
	f.rank = min(f.rank, d.rank)
	return f
}

func (m *module) address(k *kind, name string) desired.Address {
	return desired.Address(m.prefix + k.Name + "." + name)
}

// nameOfPart returns "" for a step that is to be named by its content.
func (c *compiler) nameOfPart(p *part) (string, hcl.Diagnostics) {
	if label := p.label(); label != "" {
		return label, nil
	}
	for _, attribute := range []string{"name", "dest"} {
		i := p.index(attribute)
		if i < 0 || attribute == "dest" && p.kind.Unnamed {
			continue
		}
		switch s, r := p.settings[i], c.value(p, i); {
		case r.failed():
			return "", r.diags
		case r.value.IsNull():
		case secret.In(r.value):
			return "", s.invalid(p.title(), "it cannot be a secret, because it goes into the address", secretAdvice)
		case !r.value.IsKnown():
			return "", unchecked(s, p.body)
		case r.value.AsString() == "" || strings.ContainsFunc(r.value.AsString(), unicode.IsControl):
			return "", s.invalid("this "+p.kind.Name+" step", "it is empty or holds a control character", "Give one line of text; trimspace() removes a last newline.")
		default:
			p.after = append(slices.Clip(p.after), r.steps...)
			return r.value.AsString(), nil
		}
	}
	if p.kind.Unnamed {
		return "", nil
	}
	wanted := "name"
	if p.kind.own.Field("dest") != nil {
		wanted = "dest"
	}
	diags := p.Error(fmt.Sprintf("%s needs %s", p.title(), wanted), "Set it.")
	if p.flawed {
		return "", silently(diags)
	}
	return "", diags
}

// join adds p to the node called name, or to one of its own if name is "".
func (c *compiler) join(p *part, name string, group *family) {
	var address desired.Address
	if name != "" {
		if address = p.module.address(p.kind, name); group != nil {
			address += desired.Address(p.each.index())
		}
	}
	n := c.nodes[address]
	if n == nil {
		n = &node{address: address, name: name, kind: p.kind, module: p.module}
		if address != "" {
			c.nodes[address] = n
		}
	}
	if group != nil && n.family == nil {
		n.name, n.family, n.each, group.nodes = name, group, p.each, append(group.nodes, n)
	}
	if n.merged != nil {
		c.report(about("late", p.Error(fmt.Sprintf("%s is declared here after another step's name has read it", address), "Write the name or dest of this block without an expression.")))
	}
	p.node, n.parts = n, append(n.parts, p)
}

// eachPart visits the parts of m, and of the modules that it calls, in written order.
func (m *module) eachPart(visit func(*part)) {
	for _, d := range m.declarations {
		for _, p := range d.parts {
			visit(p)
		}
		if d.call != nil {
			for _, inner := range d.call.instances {
				inner.eachPart(visit)
			}
		}
	}
}

// writtenOrder returns each step at the place of its first declaration.
func (c *compiler) writtenOrder() []*node {
	written := make([]*node, 0, len(c.nodes))
	c.root.eachPart(func(p *part) {
		if !c.halted() && !c.absorbed(p.node) && c.merge(p.node)[0] == p {
			written = append(written, p.node)
		}
	})
	return written
}
