package config

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// declareKind makes the kind of a kind block known in m. Addresses and stored records
// have only its name, so two modules cannot mean different kinds by one.
func (l *loader) declareKind(m *module, b *body) {
	table, name := l.cached.kinds, b.Labels[0]
	k := table.byName[name]
	switch {
	case k != nil && k.block == nil:
		l.diags.Report(b.Error(fmt.Sprintf("the kind %q is built in", name), "Give yours another name."))
		return
	case k != nil && k.block.Pos != b.Pos:
		l.declaredTwice(b.title(), k.block.Pos, b.Pos)
		k = nil
	case slices.Contains(slices.Concat(blockTypes(), reservedNames(), table.topLevelNames(), []string{"terraform", "true", "false", "null", "for", "if"}), name):
		l.diags.Report(b.Error(fmt.Sprintf("a kind cannot be called %q", name), "The language uses that name itself. Choose another."))
		return
	case k == nil:
		if k = l.defineKind(b); k != nil {
			table.byName[name], table.names = k, append(table.names, name)
		}
	}
	if m.kinds == nil {
		m.kinds = map[string]*kind{}
	}
	m.kinds[name] = k
}

// defineKind returns nil after reporting what is wrong with the block.
func (l *loader) defineKind(b *body) *kind {
	definition := &step.Definition{Name: b.Labels[0]}
	block, ok := l.decodeDefinition(b, definition)
	if !ok {
		return nil
	}
	table := l.cached.kinds
	declared, err := table.definer.Define(definition)
	diags := block.placeErrors(err)
	k := &kind{Kind: declared, Name: definition.Name, block: b, common: table.common, defaults: map[*schema.Field]cty.Value{}}
	written, _ := findChoice(block.chosen, "attribute")
	var fields []*schema.Field
	for i, attribute := range definition.Attributes {
		field := definedField(attribute, definition.IsID(attribute.Name))
		fields = append(fields, field)
		if field.Public {
			k.identifying = append(k.identifying, []*schema.Field{field})
		}
		if i < len(written.blocks) { // Define may have added name
			diags = append(diags, l.readAttribute(k, field, written.blocks[i])...)
		}
	}
	if l.diags.Report(diags); err != nil || diags.HasErrors() {
		return nil
	}
	k.own = schema.Join(fields, []*schema.Field{{Name: "absent", Type: schema.Bool, Public: true, Defined: true}})
	k.all = schema.Join(k.own.Fields, k.common.Fields)
	if l.options.Offline && b.source.ref.Origin != libraryOrigin {
		l.catalog.shown = append(l.catalog.shown, desired.Output{Name: b.title(), Value: shownDefinition(block, k)})
	}
	return k
}

func (l *loader) decodeDefinition(b *body, into *step.Definition) (nestedBlock, bool) {
	block, fields := nestedBlock{Pos: b.Pos, title: b.title}, l.cached.kinds.definitionFields()
	var diags hcl.Diagnostics
	for _, s := range b.settings {
		r := l.exprs.read(s, b.frame(), b.title)
		if diags = append(diags, r.diags...); r.failed() || !r.value.IsNull() {
			block.chosen = append(block.chosen, choice{setting: s, result: r})
		}
	}
	if !b.hasErrors {
		diags = append(diags, block.checkPresence(fields, false)...)
	}
	if l.diags.Report(diags); b.hasErrors || diags.HasErrors() {
		return block, false
	}
	decoder := &blockDecoder{options: l.options, diags: l.diags, title: b.title, placeholders: true}
	fields.SetDefaults(into)
	for _, chosen := range block.chosen {
		decoder.set(chosen, into)
	}
	return block, !decoder.failed
}

func definedField(attribute step.Attribute, isID bool) *schema.Field {
	types := map[string]schema.Type{
		step.StringType: schema.String, step.NumberType: schema.Number, step.BoolType: schema.Bool,
		step.ListType: schema.List, step.SetType: schema.List, step.MapType: schema.Map,
	}
	return &schema.Field{
		Name: attribute.Name, Type: types[attribute.Type], Enum: attribute.Enum,
		Required: attribute.Required, Secret: attribute.Sensitive, Public: isID, Defined: true,
	}
}

// readAttribute checks the name of an attribute, and gives k its default.
func (l *loader) readAttribute(k *kind, field *schema.Field, written nestedBlock) hcl.Diagnostics {
	if name := field.Name; name == "absent" || name == "id" || name != "name" && k.common.Field(name) != nil {
		return written.Error(fmt.Sprintf("%s cannot have an attribute called %q", k.block.title(), name), "Every step has one of that name. Choose another.")
	}
	chosen, ok := findChoice(written.chosen, "default")
	if !ok {
		return nil
	}
	typed := *field
	typed.Name = "default"
	r := l.exprs.read(setting{chosen.Attribute, &typed}, k.block.frame(), written.title)
	if !r.failed() {
		k.defaults[field] = r.value
	}
	return r.diags
}

// shownDefinition returns a kind block for comparing, in which a sensitive default is a secret.
func shownDefinition(block nestedBlock, k *kind) cty.Value {
	values := valuesByName(block.chosen)
	if written, ok := findChoice(block.chosen, "attribute"); ok {
		attributes := map[string]cty.Value{}
		for i, attribute := range written.blocks {
			settings, field := valuesByName(attribute.chosen), k.own.Fields[i]
			if fallback, ok := k.defaults[field]; ok {
				settings["default"] = fallback
			}
			attributes[field.Name] = cty.ObjectVal(settings)
		}
		values["attribute"] = cty.ObjectVal(attributes)
	}
	return doubt.Strip(cty.ObjectVal(values))
}

// bindDefined binds the steps of m whose kinds are not built in, once all of its files are
// loaded. Parsed files serve many hosts, so each compile binds a copy.
func (l *loader) bindDefined(m *module) {
	for _, b := range m.unknownBlocks {
		l.binder.refuseBlockType(b)
	}
	for _, list := range m.emptyLists {
		if _, defined := m.definedKind(list.Name); !defined && l.cached.kinds.builtIn(list.Name) == nil {
			l.binder.refuseTopLevel(list)
		}
	}
	for _, d := range m.unbound {
		switch k, defined := m.definedKind(d.Labels[0]); {
		case !defined:
			l.binder.refuseKind(d.body)
		case k == nil:
			l.diags.Report(diag.Secondary(d.Error("cannot use the kind "+d.Labels[0], "")))
			l.diags.Suppress(d.Labels[0], false)
			l.diags.Suppress(m.prefix+d.Labels[0], false)
		default:
			d.body = l.binder.bind(&body{Block: d.Block, source: d.source, kind: k}, k.all)
			m.index(d)
		}
	}
	if len(m.unbound) > 0 {
		m.declarations = slices.DeleteFunc(m.declarations, func(d *declaration) bool { return d.call == nil && d.kind == nil })
	}
}

// definedKind looks in m, and then in the modules that call it.
func (m *module) definedKind(name string) (k *kind, defined bool) {
	for ; m != nil && !defined; m = m.caller() {
		k, defined = m.kinds[name]
	}
	return k, defined
}

func (t *kindTable) definitions() (all []*step.Definition) {
	for _, name := range t.names {
		if definition := t.byName[name].Definition; definition != nil {
			all = append(all, definition)
		}
	}
	return all
}

// markSensitive makes secrets of a sensitive step's values, which its kind would otherwise store.
func (d *stepDecoder) markSensitive() {
	defined, ok := d.node.step.Impl.(step.Defined)
	if !ok || !d.node.step.Sensitive {
		return
	}
	for _, field := range d.node.kind.own.Fields {
		if value := defined.Value(field.Name); !field.Public && value != cty.NilVal {
			defined.SetValue(field.Name, secret.Mark(value))
		}
	}
}
