package config

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// resolveStep resolves KIND.NAME, its instances and their attributes.
func (e *evaluator) resolveStep(m *module, k *kind, ref eval.Reference) (result, int) {
	name := ref.Keys[0].Text
	if diags := e.expandFor(m, k, ref); diags != nil {
		return failure(diags), 0
	}
	address, used := m.address(k, name), 1
	f := e.catalog.groups[address]
	if f != nil && len(ref.Keys) > 1 {
		address, used = address+desired.Address(ref.Keys[1].Index()), 2
	}
	n := e.catalog.nodes[address]
	switch {
	case ref.AsAddress && (len(ref.Keys) == used || n != nil && n.nameErrors != nil):
		return result{value: schema.StringOf(string(address[len(m.prefix):]))}, len(ref.Keys)
	case f != nil && used == 1:
		return e.groupValue(f), used
	case n == nil && f != nil:
		return failure(diag.Absent("instance", ref.At.Error(fmt.Sprintf("%s has no instance %s", f.address, ref.Keys[1].Index()),
			fmt.Sprintf("It has count or for_each, so name an instance first, as in %s.%s[KEY].id.", k.Name, name)))), 0
	case n == nil:
		return failure(e.diags.Undeclared(string(address), ref.At.Error(fmt.Sprintf("%s is not declared", address), e.catalog.suggestAddress(k.Name+"."+name, m.prefix)))), 0
	case n.nameErrors != nil:
		return failure(n.nameErrors), 0
	case len(ref.Keys) == used:
		return e.stepValue(n), used
	}
	return e.attributeValue(n, ref.Keys[used].Text, ref), used + 1
}

// expandFor expands the declarations that could have the name in ref. While a
// step of the same kind is being named, it expands no more than it must, since
// the others may need that very name.
func (e *evaluator) expandFor(m *module, k *kind, ref eval.Reference) hcl.Diagnostics {
	name := ref.Keys[0].Text
	for _, d := range m.named[k.Name+"."+withoutIndex(name)] {
		if d.state == running {
			return diag.About("cycle", ref.At.Error(fmt.Sprintf("references form a cycle: the instances of %s depend on that step itself", d.title()),
				"Move the value that they share into locals."))
		}
		e.expand(d)
	}
	address := m.address(k, name)
	for len(m.dynamic[k]) > 0 && (m.expanding[k] == 0 || e.catalog.nodes[address] == nil && e.catalog.groups[address] == nil) {
		d := m.dynamic[k][0]
		m.dynamic[k] = m.dynamic[k][1:]
		e.expand(d)
		if slices.ContainsFunc(d.parts, func(p *part) bool { return p.node.nameErrors.HasErrors() && !isOff(e.when(p)) }) {
			e.diags.Suppress(m.prefix+k.Name, false)
		}
	}
	return nil
}

func (e *evaluator) attributeValue(n *node, name string, ref eval.Reference) result {
	r := result{value: schema.StringOf(string(n.address))}
	if name != "id" {
		field := n.kind.own.Field(name)
		if field == nil && name != "name" {
			advice := suggest.Among(name, append(n.kind.own.Names(), "id"))
			return failure(diag.About("attribute", ref.At.Error(fmt.Sprintf("%s has no attribute %q", n.address, name), advice)))
		}
		if r.value = n.nameValue(); field != nil {
			r = e.declared(n, field)
		}
		if !r.failed() && r.value.IsNull() {
			return failure(diag.Absent("unset", ref.At.Error(fmt.Sprintf("%s does not set %s", n.address, name),
				"A reference sees only what the config declares. Set it there, or use try(..., DEFAULT).")))
		}
	}
	r.steps = append(slices.Clip(r.steps), n)
	return r
}

// nameValue is what KIND.NAME.name gives if the kind has no such attribute.
func (n *node) nameValue() cty.Value {
	if n.kind.Resource {
		return schema.StringOf(string(n.address))
	}
	return schema.StringOf(n.name)
}

// declared returns the value that a config or a default gives an attribute, or null.
func (e *evaluator) declared(n *node, field *schema.Field) result {
	chosen := e.choose(n, field)
	if !chosen.isSet() {
		return result{value: n.defaultOf(field)}
	}
	if !field.Public && chosen.value.Type() != cty.Bool && e.isSensitive(n) {
		chosen.value = secret.Mark(chosen.value)
	}
	return chosen.result
}

// isSensitive is true also while the attribute is unknown.
func (e *evaluator) isSensitive(n *node) bool {
	sensitive := e.choose(n, e.kinds.common.Field("sensitive"))
	return sensitive.isSet() && !sensitive.value.RawEquals(cty.False)
}

func (n *node) defaultOf(field *schema.Field) cty.Value {
	if field.Name == "name" && n.name != "" && (n.kind.Definition == nil || n.isNamedByLabel()) {
		return schema.StringOf(n.name)
	}
	if value, ok := n.kind.defaults[field]; ok {
		return value
	}
	return cty.NullVal(cty.DynamicPseudoType)
}

func (e *evaluator) stepValue(n *node) result {
	r := result{uses: uses{steps: []*node{n}}}
	attributes := map[string]cty.Value{"id": schema.StringOf(string(n.address)), "name": n.nameValue()}
	for _, field := range n.kind.own.Fields {
		one := e.declared(n, field)
		if r.include(one); !one.value.IsNull() {
			attributes[field.Name] = one.value
		}
	}
	r.value = cty.ObjectVal(attributes)
	return r
}

// groupValue leaves out the instances that are switched off.
func (e *evaluator) groupValue(f *instanceGroup) result {
	var r result
	var instances []*instance
	var values []cty.Value
	for _, n := range f.nodes {
		if when := e.choose(n, e.kinds.common.Field("when")); when.isSet() && isOff(when.result) {
			continue
		}
		one := e.stepValue(n)
		r.include(one)
		instances, values = append(instances, n.each), append(values, one.value)
	}
	r.value = collect(f.counted, instances, values)
	return r
}

// addressesIn flattens lists, and replaces steps by their ids.
func addressesIn(value cty.Value) cty.Value {
	var flat []cty.Value
	var visit func(cty.Value)
	visit = func(value cty.Value) {
		switch {
		case value.IsNull():
		case value.IsMarked() || !value.IsKnown() || !value.CanIterateElements():
			flat = append(flat, value)
		case value.Type().IsObjectType() && value.Type().HasAttribute("id"):
			visit(value.GetAttr("id"))
		default:
			for _, element := range value.Elements() {
				visit(element)
			}
		}
	}
	if value.IsNull() {
		return value
	}
	visit(value)
	return cty.TupleVal(flat)
}
