package config

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
)

// A nestedBlock is a block inside another, with the values that it sets.
type nestedBlock struct {
	syntax.Pos
	title  func() string
	chosen []choice
}

// readBlocks is read for an attribute that stands for nested blocks. Its value
// is an object, or a list of them, in which a label is an attribute.
func (x *interpreter) readBlocks(s setting, in frame, owner string) result {
	found := &splitter{field: s.field, outer: in.body, owner: owner, evaluate: func(computed *syntax.Attribute) result { return x.evaluate(computed, in) }}
	bodies := x.binder.split(s.Attribute, found)
	r := found.result
	for _, b := range bodies {
		block, got := x.readBlock(b, s.field, in, owner)
		r.include(got)
		r.blocks = append(r.blocks, block)
	}
	r.diags = append(r.diags, checkUnique(s.field, r.blocks)...)
	switch {
	case r.failed() || found.unknown:
		r.value = cty.DynamicVal
	case found.null || !s.field.Repeated && len(r.blocks) == 0:
		r.value = cty.NullVal(cty.DynamicPseudoType)
	default:
		r.value = valueOfBlocks(s.field, r.blocks)
	}
	return r
}

func (x *interpreter) readBlock(b *body, field *schema.Field, in frame, owner string) (nestedBlock, result) {
	var r result
	block := nestedBlock{Pos: b.Pos, title: func() string { return b.titleIn(owner) }}
	in.body = b
	for _, s := range b.settings {
		got := x.read(s, in, block.title)
		if r.include(got); got.failed() || !got.value.IsNull() {
			block.chosen = append(block.chosen, choice{setting: s, result: got})
		}
	}
	if b.hasErrors {
		r.diags = append(r.diags, diag.Secondary(b.Error("cannot use "+b.title(), ""))...)
	} else {
		r.diags = append(r.diags, block.checkPresence(field.Block, field.Choice)...)
	}
	return block, r
}

// checkPresence refuses a block that lacks what is required, or has alternatives together.
func (b nestedBlock) checkPresence(fields *schema.Schema, isChoice bool) hcl.Diagnostics {
	var diags hcl.Diagnostics
	for _, field := range fields.Fields {
		group := field.Alternatives
		if isChoice {
			group = fields.Fields
		} else if group == nil {
			group = []*schema.Field{field}
		}
		set := slices.DeleteFunc(slices.Clone(b.chosen), func(c choice) bool { return !slices.Contains(group, c.field) })
		if names := orList(schema.Names(group)); len(set) == 0 && (isChoice || field.Required && field.Default == "") {
			diags = append(diags, diag.About(names, b.Error(fmt.Sprintf("%s needs %s", b.title(), names), "Set it."))...)
		} else if len(set) > 1 {
			summary := fmt.Sprintf("%s sets both %s and %s", b.title(), set[0].field.Name, set[1].field.Name)
			diags = append(diags, diag.About("alternatives", set[1].Error(summary, "Keep one of them."))...)
		}
	}
	return diags
}

func checkUnique(field *schema.Field, blocks []nestedBlock) hcl.Diagnostics {
	label := field.Block.Label
	if label == nil || !label.Unique {
		return nil
	}
	var diags hcl.Diagnostics
	seen := map[string]syntax.Pos{}
	for _, block := range blocks {
		chosen, ok := findChoice(block.chosen, label.Name)
		if !ok || !chosen.value.IsKnown() {
			continue
		}
		if first, twice := seen[schema.Text(chosen.value)]; twice {
			diags = append(diags, diag.About("twice", block.Error(block.title()+" is declared twice", fmt.Sprintf("It is also declared at %s. Rename one.", first)))...)
		}
		seen[schema.Text(chosen.value)] = block.Pos
	}
	return diags
}

func valueOfBlocks(field *schema.Field, blocks []nestedBlock) cty.Value {
	objects := make([]cty.Value, len(blocks))
	for i, block := range blocks {
		objects[i] = cty.ObjectVal(valuesByName(block.chosen))
	}
	if field.Repeated {
		return cty.TupleVal(objects)
	}
	return objects[0]
}

func valuesByName(chosen []choice) map[string]cty.Value {
	values := make(map[string]cty.Value, len(chosen))
	for _, one := range chosen {
		values[one.field.Name] = one.value
	}
	return values
}
