package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A target is a substrate or a data source of a kind, which references can name.
type target struct {
	// class is what a to tag calls it: substrate, or data.TYPE.
	class      string
	definition *definition
	// decoded holds it, or its instances, by address.
	decoded map[string]step.Identified
}

// targetAt returns the target that has an address, with or without an index.
func (c *compiler) targetAt(address string) *target {
	for i := range address {
		// A module's index, and the key itself, may hold brackets too.
		if address[i] == '[' && strings.HasSuffix(address, "]") && c.targets[address[:i]] != nil {
			return c.targets[address[:i]]
		}
	}
	return c.targets[address]
}

// classOf returns the kind or class of what has an address, or "".
func (c *compiler) classOf(address string) string {
	if n := c.nodes[desired.Address(address)]; n != nil && !c.absorbed(n) {
		return n.kind.Name
	}
	if t := c.targetAt(address); t != nil {
		return t.class
	}
	return ""
}

// setAddress stores a step.Reference, and returns the whole address.
func (f *filler) setAddress(chosen choice, into any) cty.Value {
	if !chosen.value.IsKnown() {
		return chosen.value
	}
	field, text := chosen.field, schema.Text(chosen.value)
	var found []string
	if !chosen.value.IsMarked() {
		found = f.candidates(chosen, text)
	}
	switch {
	case len(found) == 0 && field.OrPath && strings.Contains(text, "/"):
		f.noteLocated(chosen)
		field.Put(into, step.Reference{Path: step.Located{Text: text, From: chosen.part.source.ref}})
	case chosen.value.IsMarked():
		f.fail(chosen.invalid(f.title(), "it cannot be a secret, because it is an address", "Use env_optional() for a value that is no secret."))
	case len(found) == 0:
		f.refuseUndeclared(chosen, text)
	case len(found) > 1:
		f.fail(chosen.invalid(f.title(), fmt.Sprintf("%q could mean %s", text, orList(found)), "Write the whole address."))
	case !slices.Contains(field.To, f.classOf(found[0])):
		f.fail(chosen.invalid(f.title(), fmt.Sprintf("it names %s, which is no %s", found[0], orList(field.To)), f.suggestTarget(field, text)))
	default:
		field.Put(into, step.Reference{Address: found[0], Target: f.follow(chosen, found[0])})
		return cty.StringVal(found[0])
	}
	return chosen.value
}

// candidates returns the addresses that text could mean. What an expression has
// read comes first, so that an id handed into a module keeps its meaning. Then
// it looks in the module, and in those that call it.
func (f *filler) candidates(chosen choice, text string) []string {
	if slices.Contains(chosen.targets, text) || slices.ContainsFunc(chosen.steps, func(n *node) bool { return n.address == desired.Address(text) }) {
		return []string{text}
	}
	for m := f.module; m != nil; m = m.caller() {
		if f.classOf(m.prefix+text) != "" {
			return []string{m.prefix + text}
		}
		var found []string
		for _, class := range chosen.field.To {
			if class == "substrate" {
				found = append(found, m.substratesCalled(text)...)
			} else if address := m.prefix + class + "." + text; f.classOf(address) != "" {
				found = append(found, address)
			}
		}
		if found != nil {
			return found
		}
	}
	if slices.Contains(chosen.field.To, "substrate") && f.kinds.substrates[text] != nil {
		return []string{f.defaultSubstrate(text, chosen)}
	}
	// A data source may have an id of its own.
	return slices.DeleteFunc(slices.Clone(chosen.targets), func(address string) bool { return f.ids[address] != text })
}

// follow returns the decoded struct at an address, or nil if there is none to trust.
func (f *filler) follow(chosen choice, address string) step.Identified {
	n := f.nodes[desired.Address(address)]
	if n == nil {
		return f.followTarget(chosen, address)
	}
	f.named = append(f.named, n)
	switch new(decoder).decodeOnce(f.compiler, n); {
	case n.off:
		f.fail(chosen.invalid(f.title(), fmt.Sprintf("it names %s, which is switched off", address), "Give both steps the same when."))
	case n == f.self:
		f.fail(chosen.invalid(f.title(), "it names the step itself", "Name another."))
	case n.opaque || n.step == nil && n.faults != nil && !n.faults.HasErrors():
	case !n.sound:
		f.failed = true // by an error of its own, or as part of a cycle
	default:
		decoded, _ := n.step.Impl.(step.Identified)
		return decoded
	}
	return nil
}

func (f *filler) followTarget(chosen choice, address string) step.Identified {
	t := f.targetAt(address)
	r := f.once(&t.definition.lazy, chosen.Pos, t.definition.compute)
	f.fail(r.diags)
	decoded, exists := t.decoded[address]
	if !exists && r.diags == nil {
		f.fail(chosen.invalid(f.title(), "there is no "+address, "If it has count or for_each, name one of its instances."))
	}
	return decoded
}

func (f *filler) refuseUndeclared(chosen choice, text string) {
	advice := f.suggestTarget(chosen.field, text)
	diags := chosen.invalid(f.title(), fmt.Sprintf("no %s is called %q", orList(chosen.field.To), text), advice)
	for _, class := range chosen.field.To {
		for _, address := range []string{text, class + "." + text} {
			if n := f.nodes[desired.Address(withoutIndex(f.module.prefix+address))]; n != nil && n.faults != nil && !n.faults.HasErrors() {
				return // its instances cannot be told offline
			}
			if switchedOff, excused := f.excused.find(f.module.prefix + address); excused && !switchedOff {
				diags = silently(diags)
			}
		}
	}
	f.fail(diags)
}

func (f *filler) suggestTarget(field *schema.Field, text string) string {
	return f.among(text, func() []string {
		addresses := slices.Collect(maps.Keys(f.targets))
		for address := range f.nodes {
			addresses = append(addresses, string(address))
		}
		var names []string
		for _, address := range addresses {
			if class := f.classOf(address); slices.Contains(field.To, class) {
				name := strings.TrimPrefix(address, f.module.prefix)
				if !strings.Contains(text, ".") {
					name = strings.TrimPrefix(name, class+".")
				}
				names = append(names, name)
			}
		}
		if slices.Contains(field.To, "substrate") {
			names = slices.AppendSeq(names, maps.Keys(f.kinds.substrates))
		}
		slices.Sort(names)
		return names
	})
}

// decodeTarget fills a substrate or data source from its blocks, of which the
// later override the earlier, and validates it. It returns what they set.
func (c *compiler) decodeTarget(m *module, bodies []*body, each *instance, address string, fields *schema.Schema, into step.Identified) (nestedBlock, result) {
	var r result
	block := nestedBlock{Pos: bodies[0].Pos, title: func() string { return address }}
	for _, field := range fields.Fields {
		var last choice
		for _, b := range bodies {
			if s, ok := b.setting(field.Name); ok {
				s.field = field // each block was bound to a schema of its own
				last = choice{s, c.read(s, b.frame(m, each), block.title), &part{body: b, module: m}}
			}
		}
		if r.absorb(last.result); last.isSet() {
			block.chosen = append(block.chosen, last)
		}
	}
	unusable := silently(block.Error("cannot use "+address, ""))
	if slices.ContainsFunc(bodies, func(b *body) bool { return b.flawed }) {
		return block, failure(append(r.diags, unusable...))
	}
	if r.diags = append(r.diags, block.checkPresence(fields, false)...); r.failed() {
		return block, failure(r.diags)
	}
	c.identify(into, address)
	fields.SetDefaults(into)
	f := filler{compiler: c, module: m, title: block.title, siblings: block.chosen, standIns: true}
	for i, chosen := range block.chosen {
		block.chosen[i].value = f.set(chosen, into)
	}
	if f.failed {
		return block, failure(unusable)
	}
	if validator, ok := into.(step.Validator); ok && !f.opaque {
		r.diags = append(r.diags, block.blame(validator.Validate())...)
	}
	if c.Offline {
		c.shown = append(c.shown, desired.Output{Name: address, Value: cty.ObjectVal(valuesByName(block.chosen))})
	}
	r.targets = append(r.targets, address)
	return block, r
}
