package config

import (
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
)

// A binder matches the blocks of a parsed file to the kinds and attributes that
// exist, and reports those that match none. It evaluates nothing.
type binder struct {
	kinds   *kindTable
	diags   *diag.Collector
	sources *diag.Sources
	nested  map[*syntax.Attribute]*body
}

// bind matches the attributes of b to fields, and reports those that match none.
func (bn *binder) bind(b *body, fields *schema.Schema) *body {
	b.settings = make([]setting, 0, len(b.Attributes))
	b.blocksToAttributes()
	var unknown []*syntax.Attribute
	for _, attribute := range b.Attributes {
		field := b.source.field(fields, attribute.Name)
		if field == nil || field.Type != schema.Block && isBlock(attribute) {
			unknown = append(unknown, attribute)
		} else if first, twice := b.setting(field.Name); twice {
			bn.diags.Report(attribute.Error(fmt.Sprintf("%s is set twice in %s", field.Name, b.title()),
				fmt.Sprintf("It is also set as %q at %s. Remove one.", first.Name, first.Pos)))
		} else {
			b.settings = append(b.settings, setting{attribute, field})
		}
	}
	if b.Type == "module" {
		b.arguments, unknown = unknown, nil
	}
	bn.refuseUnknown(b, unknown, fields)
	bn.hideSecrets(b)
	bn.bindNested(b)
	return b
}

// blocksToAttributes turns HCL's nested blocks into the attributes that they are in
// the other syntaxes.
func (b *body) blocksToAttributes() {
	if b.Type != "module" && len(b.Blocks) > 0 {
		b.Block = new(*b.Block) // other compiles share the parsed one
		b.Attributes, b.Blocks = slices.Concat(b.Attributes, syntax.Group(b.Blocks)), nil
	}
}

func isBlock(attribute *syntax.Attribute) bool {
	return attribute.Parts != nil && attribute.Parts.IsBlock
}

func (bn *binder) refuseUnknown(b *body, unknown []*syntax.Attribute, fields *schema.Schema) {
	b.hasErrors = len(unknown)+len(b.Blocks) > 0
	for _, attribute := range unknown {
		advice := suggest.Among(attribute.Name, fields.Names())
		if b.isChoice {
			bn.diags.Report(attribute.Error(fmt.Sprintf("unknown %s %q in %s", b.Type, attribute.Name, b.outer.title()), advice))
			continue
		}
		if isBlock(attribute) {
			bn.refuseBlock(b, attribute.Name, attribute.Pos, fields)
			continue
		}
		if meant := fields.Field(suggest.Closest(attribute.Name, fields.Names())); meant != nil && meant.Secret {
			bn.sources.Hide(attribute)
		} else if b.outer == nil && slices.Contains(bn.kinds.topLevelNames(), attribute.Name) {
			advice = "Move " + attribute.Name + " to the top of the file, above the first block."
		}
		bn.diags.Report(attribute.Error(fmt.Sprintf("unknown attribute %q in %s", attribute.Name, b.title()), advice))
	}
	for _, nested := range b.Blocks {
		bn.refuseBlock(b, nested.Type, nested.Pos, fields)
	}
}

func (bn *binder) refuseBlock(b *body, name string, at syntax.Pos, fields *schema.Schema) {
	advice := suggest.Among(name, fields.Names())
	if fields.Field(name) != nil {
		advice = fmt.Sprintf("It is an attribute: write %s = { ... }.", name)
	} else if name == "dynamic" {
		advice = "Compute blocks as a list of maps: NAME = [for x in list : { ... }]."
	}
	bn.diags.Report(at.Error(fmt.Sprintf("unknown block %q in %s", name, b.title()), advice))
}

// hideSecrets keeps diagnostics from quoting what may be a secret in the clear.
func (bn *binder) hideSecrets(b *body) {
	flag, sensitive := b.setting("sensitive")
	sensitive = sensitive && (flag.Expr != nil || !flag.Value.RawEquals(cty.False))
	for _, attribute := range b.Attributes {
		i := slices.IndexFunc(b.settings, func(s setting) bool { return s.Attribute == attribute })
		if i < 0 && sensitive || i >= 0 && (b.settings[i].field.Secret || sensitive && !b.settings[i].field.Public) {
			bn.sources.Hide(attribute)
		}
	}
}

// require reports the required attributes that a block, which is no step, lacks.
func (bn *binder) require(b *body, fields *schema.Schema) *body {
	for _, field := range fields.Fields {
		if field.Required && !b.hasErrors && b.index(field.Name) < 0 {
			bn.diags.Report(b.Error(fmt.Sprintf("%s needs %s", b.title(), field.Name), "Set it."))
			b.hasErrors = true
		}
	}
	return b
}
