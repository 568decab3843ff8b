package config

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/rawtext"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// expandAll gives every step its address, and returns each at the place of its
// first declaration.
func (e *evaluator) expandAll() []*node {
	e.expandModule(e.catalog.root)
	e.nameUnnamed()
	written := make([]*node, 0, len(e.catalog.nodes))
	e.catalog.root.eachPart(func(p *part) {
		if !e.diags.Halted() && !e.catalog.onlyOverrides(p.node) && e.merge(p.node)[0] == p {
			written = append(written, p.node)
		}
	})
	return written
}

// expandModule gives every step of m, and of the modules that it calls, its address.
func (e *evaluator) expandModule(m *module) {
	for _, d := range m.declarations {
		if e.diags.Halted() {
			return
		}
		if d.call == nil {
			e.expand(d)
			continue
		}
		if r := e.instantiate(d.call, d.Pos); r.diags != nil {
			e.diags.Report(r.diags)
			e.diags.Suppress(d.call.address(), !r.failed())
		}
		for _, inner := range d.call.instances {
			e.expandModule(inner)
		}
	}
}

// expand makes a part for each instance of d, once.
func (e *evaluator) expand(d *declaration) {
	if d.state != pending {
		return
	}
	m := d.module
	d.state = running
	m.expanding[d.kind]++
	defer func() {
		d.state = done
		m.expanding[d.kind]--
	}()
	r := e.repeat(d.body, m)
	if !e.limits.addSteps(len(r.instances), d.Pos) {
		return
	}
	e.noteLoop(d, r)
	var group *instanceGroup
	if d.label() != "" && r.repeated && r.diags == nil {
		group = e.catalog.instanceGroup(d, r.counted)
	}
	if len(r.instances) == 0 {
		m.markOptional(d.Attributes)
		if name := d.staticName(); name != "" && group == nil {
			e.diags.Suppress(string(m.address(d.kind, name)), true)
		}
	}
	for _, each := range r.instances {
		p := &part{body: d.body, module: m, file: d.file, rank: d.rank, order: d.order, each: each, after: r.steps}
		d.parts = append(d.parts, p)
		name, nameErrors := d.staticName(), r.diags
		if nameErrors == nil {
			name, nameErrors = e.nameOfPart(p)
		}
		e.catalog.join(p, name, group)
		p.node.nameErrors = append(p.node.nameErrors, nameErrors...)
	}
}

func (m *module) address(k *kind, name string) desired.Address {
	return desired.Address(m.prefix + k.Name + "." + name)
}

// nameOfPart returns "" for a step that is to be named by its content.
func (e *evaluator) nameOfPart(p *part) (string, hcl.Diagnostics) {
	if label := p.label(); label != "" {
		return label, nil
	}
	if p.kind.isNamedByID(p.body) {
		return e.nameByID(p)
	}
	for _, attribute := range []string{"name", "dest"} {
		i := p.index(attribute)
		if i < 0 || attribute == "dest" && (p.kind.Unnamed || p.kind.Definition != nil) {
			continue
		}
		name, diags := e.nameFrom(p, i)
		if q := p.index(p.kind.Qualifier); q >= 0 && name != "" {
			var qualifier string
			if qualifier, diags = e.nameFrom(p, q); diags != nil {
				return "", diags
			}
			name = qualified(name, qualifier)
		}
		if name != "" || diags != nil {
			return name, diags
		}
	}
	if p.kind.Unnamed {
		return "", nil
	}
	if p.kind.Definition != nil {
		return e.nameByID(p) // its name is null
	}
	wanted := "name"
	if p.kind.own.Field("dest") != nil {
		wanted = "dest"
	}
	diags := p.Error(fmt.Sprintf("%s needs %s", p.title(), wanted), "Set it.")
	if p.hasErrors {
		return "", diag.Secondary(diags)
	}
	return "", diags
}

// nameFrom returns the part of an address that a setting gives, or "" if it is null.
func (e *evaluator) nameFrom(p *part, i int) (string, hcl.Diagnostics) {
	switch s, r := p.settings[i], e.value(p, i); {
	case r.failed():
		return "", r.diags
	case r.value.IsNull():
		return "", nil
	case secret.In(r.value):
		return "", s.invalid(p.title(), "it cannot be a secret, because it goes into the address", secretAdvice)
	case !r.value.IsKnown():
		return "", unchecked(s, p.body)
	case r.value.AsString() == "" || strings.ContainsFunc(r.value.AsString(), unicode.IsControl):
		return "", s.invalid("this "+p.kind.Name+" step", "it is empty or holds a control character", "Give one line of text; trimspace() removes a last newline.")
	default:
		p.after = append(slices.Clip(p.after), r.steps...)
		return rawtext.Printable(schema.Text(r.value)), nil
	}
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
