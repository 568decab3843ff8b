package config

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A filler stores values in a tagged struct: a step, a substrate or a data source.
type filler struct {
	*compiler
	module *module
	// self is the step that is being filled, if it is one.
	self *node
	// title names the block that is being filled, and siblings are its attributes.
	title    func() string
	siblings []choice
	// standIns puts step.Unknown in the place of unknown strings.
	standIns bool

	failed bool
	// opaque says that it is not even known which nested blocks there are.
	opaque bool
	// named holds the steps that references name.
	named []*node
}

func (f *filler) fail(diags hcl.Diagnostics) {
	f.report(diags)
	f.failed = f.failed || diags.HasErrors()
}

// set stores one attribute, resolving paths and references. It returns the value
// to show, in which a reference is a whole address.
func (f *filler) set(chosen choice, target any) cty.Value {
	switch field := chosen.field; {
	case field.Type == schema.Block:
		return f.setBlocks(chosen, target)
	case field.Type == schema.Address:
		return f.setAddress(chosen, target)
	case field.Type == schema.Ref:
		ref, _ := f.reference(chosen)
		field.Put(target, ref)
	case isReference(field, chosen.value):
		ref, _ := f.reference(chosen)
		field.Put(target, step.TextOrRef{Ref: &ref})
	case field.Type == schema.TextOrRef:
		field.Put(target, step.TextOrRef{Text: schema.Text(f.stored(chosen))})
	case field.Located:
		f.noteLocated(chosen)
		field.Put(target, step.Located{Text: schema.Text(f.stored(chosen)), From: chosen.part.source.ref})
	case field.Path && field.Type == schema.String && chosen.value.IsKnown():
		field.Set(target, cty.StringVal(f.hostPath(chosen)).WithSameMarks(chosen.value))
	case field.Type == schema.Any:
		field.Set(target, doubt.Strip(chosen.value))
	default:
		field.Set(target, f.stored(chosen))
	}
	return chosen.value
}

func (f *filler) setBlocks(chosen choice, target any) cty.Value {
	if !chosen.value.IsKnown() {
		f.opaque = true
		return chosen.value
	}
	defer func(title func() string, siblings []choice) { f.title, f.siblings = title, siblings }(f.title, f.siblings)
	shown := slices.Clone(chosen.blocks)
	for i, inner := range chosen.field.Enter(target, len(shown)) {
		block := &shown[i]
		block.chosen = slices.Clone(block.chosen)
		f.title, f.siblings = block.title, block.chosen
		chosen.field.Block.SetDefaults(inner)
		for j, one := range block.chosen {
			one.part = chosen.part
			if one.Expr == nil && chosen.Expr != nil {
				one.uses = chosen.uses // it may be cut out of a computed value
			}
			block.chosen[j].value = f.set(one, inner)
		}
	}
	return valueOfBlocks(chosen.field, shown)
}

// stored returns the value as the struct is to hold it.
func (f *filler) stored(chosen choice) cty.Value {
	if !f.standIns || f.judged(chosen.value).IsWhollyKnown() {
		return chosen.value
	}
	return withStandIns(chosen.field.Type, f.judged(chosen.value))
}

func withStandIns(of schema.Type, value cty.Value) cty.Value {
	plain, marks := value.Unmark()
	switch {
	case !plain.IsKnown() && (of == schema.String || of == schema.TextOrRef):
		plain = cty.StringVal(step.Unknown)
	case !plain.IsKnown() && of == schema.List:
		plain = cty.ListVal([]cty.Value{cty.StringVal(step.Unknown)})
	case plain.IsKnown() && of == schema.List:
		items := plain.AsValueSlice()
		for i := range items {
			items[i] = withStandIns(schema.String, items[i])
		}
		plain = cty.TupleVal(items)
	case plain.IsKnown() && of == schema.Map:
		entries := plain.AsValueMap()
		for key := range entries {
			entries[key] = withStandIns(schema.String, entries[key])
		}
		plain = cty.ObjectVal(entries)
	}
	return plain.WithMarks(marks)
}

// identify tells a struct that embeds step.Self where it stands.
func (c *compiler) identify(target step.Identified, address string) {
	self := target.Identity()
	self.Address = address
	self.Home, _ = c.LookupEnv("HOME")
	if len(c.Files) > 0 {
		self.WorkDir = c.WorkDir
	}
}

func findChoice(chosen []choice, name string) (choice, bool) {
	for _, one := range chosen {
		if one.field.Name == name {
			return one, true
		}
	}
	return choice{}, false
}

func orList(names []string) string { return strings.Join(names, " or ") }
