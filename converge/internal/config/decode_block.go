package config

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A blockDecoder stores the values of one block in a tagged struct: a step, a
// substrate or a data source.
type blockDecoder struct {
	options *Options
	kinds   *kindTable
	diags   *diag.Collector
	files   *fileReader
	catalog *catalog
	// decodeTarget and decodeStep decode what the block names. Only a step may name a step.
	decodeTarget func(*definition, syntax.Pos) result
	decodeStep   func(*node)

	module *module
	// self is the step that is being decoded, if it is one.
	self *node
	// title names the block that is being decoded, and siblings are its attributes.
	title    func() string
	siblings []choice
	// placeholders puts step.Unknown in the place of unknown strings.
	placeholders bool

	failed bool
	// unknownBlocks says that it is not even known which nested blocks there are.
	unknownBlocks bool
	// named holds the steps that references name.
	named []*node
}

func (e *evaluator) newBlockDecoder(m *module, title func() string) *blockDecoder {
	return &blockDecoder{options: e.options, kinds: e.kinds, diags: e.diags, files: e.files, catalog: e.catalog, decodeTarget: e.compute, module: m, title: title}
}

func (bd *blockDecoder) fail(diags hcl.Diagnostics) {
	bd.diags.Report(diags)
	bd.failed = bd.failed || diags.HasErrors()
}

// set stores one attribute, resolving paths and references. It returns the value
// to show, in which a reference is a whole address.
func (bd *blockDecoder) set(chosen choice, target any) cty.Value {
	switch field := chosen.field; {
	case field.Type == schema.Block:
		return bd.setBlocks(chosen, target)
	case field.Type == schema.Address:
		return bd.setAddress(chosen, target)
	case field.Type == schema.Ref:
		ref, _ := bd.reference(chosen)
		field.Put(target, ref)
	case isReference(field, chosen.value):
		ref, _ := bd.reference(chosen)
		field.Put(target, step.TextOrRef{Ref: &ref})
	case field.Type == schema.TextOrRef:
		field.Put(target, step.TextOrRef{Text: schema.Text(bd.stored(chosen))})
	case field.Located:
		bd.addLocatedRead(chosen)
		field.Put(target, step.Located{Text: schema.Text(bd.stored(chosen)), From: chosen.part.source.ref})
	case field.Path && field.Type == schema.String && chosen.value.IsKnown():
		field.Set(target, schema.StringOf(bd.hostPath(chosen)).WithSameMarks(chosen.value))
	case field.Spelled:
		field.Set(target, chosen.value)
	case field.Type == schema.Any:
		field.Set(target, doubt.Strip(chosen.value))
	default:
		field.Set(target, bd.stored(chosen))
	}
	return chosen.value
}

func (bd *blockDecoder) setBlocks(chosen choice, target any) cty.Value {
	if !chosen.value.IsKnown() {
		bd.unknownBlocks = true
		return chosen.value
	}
	defer func(title func() string, siblings []choice) { bd.title, bd.siblings = title, siblings }(bd.title, bd.siblings)
	shown := slices.Clone(chosen.blocks)
	for i, inner := range chosen.field.Enter(target, len(shown)) {
		block := &shown[i]
		block.chosen = slices.Clone(block.chosen)
		bd.title, bd.siblings = block.title, block.chosen
		chosen.field.Block.SetDefaults(inner)
		for j, one := range block.chosen {
			one.part = chosen.part
			if one.Expr == nil && chosen.Expr != nil {
				one.uses = chosen.uses // it may be cut out of a computed value
			}
			block.chosen[j].value = bd.set(one, inner)
		}
	}
	return valueOfBlocks(chosen.field, shown)
}

// stored returns the value as the struct is to hold it.
func (bd *blockDecoder) stored(chosen choice) cty.Value {
	// A resource's attributes travel as JSON or XML, which would lose such bytes.
	if bd.self != nil && bd.self.kind.Resource && isBinary(chosen.value) {
		bd.fail(chosen.invalid(bd.title(), "it holds bytes that are not UTF-8 text", "Pass them as base64, or write them with a file step."))
	}
	if !bd.placeholders || bd.options.withoutFingerprints(chosen.value).IsWhollyKnown() {
		return chosen.value
	}
	return withPlaceholders(chosen.field.Type, bd.options.withoutFingerprints(chosen.value))
}

func isBinary(value cty.Value) bool {
	for _, inner := range cty.DeepValues(value) {
		if inner.Type() == cty.String && !inner.IsNull() && !utf8.ValidString(schema.Text(inner)) {
			return true
		}
	}
	return false
}

func withPlaceholders(of schema.Type, value cty.Value) cty.Value {
	plain, marks := value.Unmark()
	switch {
	case !plain.IsKnown() && (of == schema.String || of == schema.TextOrRef):
		plain = cty.StringVal(step.Unknown)
	case !plain.IsKnown() && of == schema.List:
		plain = cty.ListVal([]cty.Value{cty.StringVal(step.Unknown)})
	case plain.IsKnown() && of == schema.List:
		items := plain.AsValueSlice()
		for i := range items {
			items[i] = withPlaceholders(schema.String, items[i])
		}
		plain = cty.TupleVal(items)
	case plain.IsKnown() && of == schema.Map:
		entries := plain.AsValueMap()
		for key := range entries {
			entries[key] = withPlaceholders(schema.String, entries[key])
		}
		plain = cty.ObjectVal(entries)
	}
	return plain.WithMarks(marks)
}

// withoutFingerprints returns value as a kind may validate it. A fingerprint is not
// the key or the hash that it stands for, so it is unknown there.
func (o *Options) withoutFingerprints(value cty.Value) cty.Value {
	if !o.Fingerprints || !secret.In(value) {
		return value
	}
	plain, marks := value.UnmarkDeep()
	plain, _ = cty.Transform(plain, func(_ cty.Path, v cty.Value) (cty.Value, error) { // it returns no error
		if v.Type() == cty.String {
			return cty.UnknownVal(cty.String), nil
		}
		return v, nil
	})
	return plain.WithMarks(marks)
}

// identify tells a struct that embeds step.Self where it stands.
func (bd *blockDecoder) identify(target step.Identified, address string) {
	self := target.Identity()
	self.Address = address
	self.Home, _ = bd.options.LookupEnv("HOME")
	if len(bd.options.Files) > 0 {
		self.WorkDir = bd.options.WorkDir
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
