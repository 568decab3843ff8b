package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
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

// setAddress stores a step.Reference, and returns the whole address.
func (bd *blockDecoder) setAddress(chosen choice, into any) cty.Value {
	if !chosen.value.IsKnown() {
		return chosen.value
	}
	field, text := chosen.field, schema.Text(chosen.value)
	var found []string
	if !chosen.value.IsMarked() {
		found = bd.candidates(chosen, text)
	}
	switch {
	case len(found) == 0 && field.OrPath && strings.ContainsAny(text, "/:"):
		bd.addLocatedRead(chosen)
		field.Put(into, step.Reference{Path: step.Located{Text: text, From: chosen.part.source.ref}})
	case chosen.value.IsMarked():
		bd.fail(chosen.invalid(bd.title(), "it cannot be a secret, because it is an address", "Use env_optional() for a value that is no secret."))
	case len(found) == 0:
		bd.refuseUndeclared(chosen, text)
	case len(found) > 1:
		bd.fail(chosen.invalid(bd.title(), fmt.Sprintf("%q could mean %s", text, orList(found)), "Write the whole address."))
	case !slices.Contains(field.To, bd.catalog.classOf(found[0])):
		bd.fail(chosen.invalid(bd.title(), fmt.Sprintf("it names %s, which is no %s", found[0], orList(field.To)), bd.suggestTarget(field, text)))
	default:
		field.Put(into, step.Reference{Address: found[0], Target: bd.follow(chosen, found[0])})
		return cty.StringVal(found[0])
	}
	return chosen.value
}

// candidates returns the addresses that text could mean. What an expression has
// read comes first, so that an id handed into a module keeps its meaning. Then
// it looks in the module, and in those that call it.
func (bd *blockDecoder) candidates(chosen choice, text string) []string {
	if slices.Contains(chosen.targets, text) || slices.ContainsFunc(chosen.steps, func(n *node) bool { return n.address == desired.Address(text) }) {
		return []string{text}
	}
	for m := bd.module; m != nil; m = m.caller() {
		if bd.catalog.classOf(m.prefix+text) != "" {
			return []string{m.prefix + text}
		}
		var found []string
		for _, class := range chosen.field.To {
			if class == "substrate" {
				found = append(found, m.substratesCalled(text)...)
			} else if address := m.prefix + class + "." + text; bd.catalog.classOf(address) != "" {
				found = append(found, address)
			}
		}
		if found != nil {
			return found
		}
	}
	if slices.Contains(chosen.field.To, "substrate") && bd.kinds.substrates[text] != nil {
		return []string{bd.catalog.defaultSubstrate(text, chosen)}
	}
	// A data source may have an id of its own.
	return slices.DeleteFunc(slices.Clone(chosen.targets), func(address string) bool { return bd.catalog.ids[address] != text })
}

// follow returns the decoded struct at an address, or nil if there is none to trust.
func (bd *blockDecoder) follow(chosen choice, address string) step.Identified {
	n := bd.catalog.nodes[desired.Address(address)]
	if n == nil {
		return bd.followTarget(chosen, address)
	}
	bd.named = append(bd.named, n)
	bd.decodeStep(n)
	switch {
	case n.off:
		bd.fail(chosen.invalid(bd.title(), fmt.Sprintf("it names %s, which is switched off", address), "Give both steps the same when."))
	case n == bd.self:
		bd.fail(chosen.invalid(bd.title(), "it names the step itself", "Name another."))
	case n.unknownBlocks || n.step == nil && n.nameErrors != nil && !n.nameErrors.HasErrors():
	case !n.valid:
		bd.failed = true // by an error of its own, or as part of a cycle
	default:
		decoded, _ := n.step.Impl.(step.Identified)
		return decoded
	}
	return nil
}

func (bd *blockDecoder) followTarget(chosen choice, address string) step.Identified {
	t := bd.catalog.targetAt(address)
	r := bd.decodeTarget(t.definition, chosen.Pos)
	bd.fail(r.diags)
	decoded, exists := t.decoded[address]
	if !exists && r.diags == nil {
		bd.fail(chosen.invalid(bd.title(), "there is no "+address, "If it has count or for_each, name one of its instances."))
	}
	return decoded
}

func (bd *blockDecoder) refuseUndeclared(chosen choice, text string) {
	advice := bd.suggestTarget(chosen.field, text)
	diags := chosen.invalid(bd.title(), fmt.Sprintf("no %s is called %q", orList(chosen.field.To), text), advice)
	for _, class := range chosen.field.To {
		for _, address := range []string{text, class + "." + text} {
			if n := bd.catalog.nodes[desired.Address(withoutIndex(bd.module.prefix+address))]; n != nil && n.nameErrors != nil && !n.nameErrors.HasErrors() {
				return // its instances are unknown offline
			}
			if switchedOff, suppressed := bd.diags.Suppressed(bd.module.prefix + address); suppressed && !switchedOff {
				diags = diag.Secondary(diags)
			}
		}
	}
	bd.fail(diags)
}

func (bd *blockDecoder) suggestTarget(field *schema.Field, text string) string {
	return bd.diags.Suggest(text, func() []string {
		addresses := slices.Collect(maps.Keys(bd.catalog.targets))
		for address := range bd.catalog.nodes {
			addresses = append(addresses, string(address))
		}
		var names []string
		for _, address := range addresses {
			if class := bd.catalog.classOf(address); slices.Contains(field.To, class) {
				name := strings.TrimPrefix(address, bd.module.prefix)
				if !strings.Contains(text, ".") {
					name = strings.TrimPrefix(name, class+".")
				}
				names = append(names, name)
			}
		}
		if slices.Contains(field.To, "substrate") {
			names = slices.AppendSeq(names, maps.Keys(bd.kinds.substrates))
		}
		slices.Sort(names)
		return names
	})
}

// decodeTarget fills a substrate or data source from its blocks, of which the
// later override the earlier, and validates it. It returns what they set.
func (e *evaluator) decodeTarget(m *module, bodies []*body, each *instance, address string, fields *schema.Schema, into step.Identified) (nestedBlock, result) {
	var r result
	block := nestedBlock{Pos: bodies[0].Pos, title: func() string { return address }}
	for _, field := range fields.Fields {
		var last choice
		for _, b := range bodies {
			if s, ok := b.setting(field.Name); ok {
				s.field = field // each block was bound to a schema of its own
				last = choice{s, e.exprs.read(s, e.frame(b, m, each), block.title), &part{body: b, module: m}}
			}
		}
		if r.include(last.result); last.isSet() {
			block.chosen = append(block.chosen, last)
		}
	}
	unusable := diag.Secondary(block.Error("cannot use "+address, ""))
	if slices.ContainsFunc(bodies, func(b *body) bool { return b.hasErrors }) {
		return block, failure(append(r.diags, unusable...))
	}
	if r.diags = append(r.diags, block.checkPresence(fields, false)...); r.failed() {
		return block, failure(r.diags)
	}
	decoder := e.newBlockDecoder(m, block.title)
	decoder.siblings, decoder.placeholders = block.chosen, true
	decoder.identify(into, address)
	fields.SetDefaults(into)
	for i, chosen := range block.chosen {
		block.chosen[i].value = decoder.set(chosen, into)
	}
	if decoder.failed {
		return block, failure(unusable)
	}
	if validator, ok := into.(step.Validator); ok && !decoder.unknownBlocks {
		r.diags = append(r.diags, block.placeErrors(validator.Validate())...)
	}
	if e.options.Offline {
		e.catalog.shown = append(e.catalog.shown, desired.Output{Name: address, Value: cty.ObjectVal(valuesByName(block.chosen))})
	}
	r.targets = append(r.targets, address)
	return block, r
}
