package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// A splitter finds the nested blocks that one attribute stands for. A block is
// a table; several are a list; and a label is an HCL label, the key of a table
// around the block, or an attribute in it.
type splitter struct {
	*compiler
	field *schema.Field
	outer *body
	// in is nil before anything can be evaluated: what is computed is then left out.
	in     *frame
	owner  string
	bodies []*body
	// result has the errors, and what computed blocks have read.
	result
	unknown, null bool
}

func (c *compiler) split(s setting, outer *body, in *frame, owner string) *splitter {
	p := &splitter{compiler: c, field: s.field, outer: outer, in: in, owner: owner}
	p.visit(s.Attribute, nil, 0)
	// TOML gathers the tables of one label, however they are interleaved.
	slices.SortStableFunc(p.bodies, func(a, b *body) int { return cmp.Compare(a.Line, b.Line) })
	if !s.field.Repeated && len(p.bodies) > 1 {
		p.refuse(p.bodies[1].Pos, "there is more than one", fmt.Sprintf("Another is at %s. Keep one.", p.bodies[0].Pos))
	}
	return p
}

func (p *splitter) refuse(at syntax.Pos, cause, advice string) {
	p.diags = append(p.diags, about(p.field.Name, at.Error(fmt.Sprintf("invalid %s in %s: %s", p.field.Name, p.owner, cause), advice))...)
}

func (p *splitter) visit(written *syntax.Attribute, labels []string, depth int) {
	parts := written.Parts
	if parts == nil {
		if parts = p.unfold(written, depth); parts == nil {
			return
		}
	}
	switch {
	case parts.IsList:
		for _, item := range parts.Items {
			p.visit(item, labels, depth+1)
		}
	case parts.IsBlock:
		p.add(written, parts.Labels, parts.Items)
	case labels != nil || !p.holdsLabels(parts.Items):
		p.add(written, labels, parts.Items)
	case written.Parts == nil && len(parts.Items) > 1 && p.field.Repeated:
		p.refuse(written.Pos, "a map that is computed, or comes from Hiera, has no order",
			fmt.Sprintf("Give a list of maps, each with its %s.", p.field.Block.Label.Name))
	default:
		for _, item := range parts.Items {
			p.visit(item, []string{item.Name}, depth+1)
		}
	}
}

// unfold returns the parts of an attribute that is known only as a value.
func (p *splitter) unfold(written *syntax.Attribute, depth int) *syntax.Parts {
	if p.in == nil {
		return nil
	}
	r := p.evaluate(written, *p.in)
	var refusal *doubt.Error
	r.value, refusal = doubt.Open(r.value)
	r.diags = append(r.diags, eval.Refuse(refusal, written.Pos)...)
	switch p.absorb(r); {
	case r.failed():
	case secret.On(r.value):
		p.refuse(written.Pos, "a block cannot be a secret as a whole", "Make single attributes secret.")
	case !r.value.IsKnown():
		p.unknown = true
	case r.value.IsNull():
		p.null = depth == 0
	case !schema.IsMap(r.value) && !schema.IsList(r.value):
		p.refuse(written.Pos, "expected a block, found "+schema.Describe(r.value), "It takes "+fmt.Sprint(p.field.Block.Names())+".")
	default:
		parts := &syntax.Parts{IsList: schema.IsList(r.value)}
		for key, element := range r.value.Elements() {
			item := &syntax.Attribute{Pos: written.Pos, EndLine: written.EndLine, Value: element}
			if !parts.IsList {
				item.Name = key.AsString()
			}
			parts.Items = append(parts.Items, item)
		}
		return parts
	}
	return nil
}

// holdsLabels reports whether the entries of a table are blocks under their
// labels, and not the attributes of one block. A label may be spelled like an
// attribute, as that of a rule called log.
func (p *splitter) holdsLabels(entries []*syntax.Attribute) bool {
	isAttribute := func(entry *syntax.Attribute) bool {
		isTable := entry.Parts != nil || entry.Expr == nil && schema.IsMap(entry.Value)
		switch field := p.outer.source.field(p.field.Block, entry.Name); {
		case field == nil:
			return !isTable && entry.Expr == nil && !schema.IsList(entry.Value)
		case field.Type == schema.Map || field.Type == schema.Block || field.Type == schema.Any:
			return true
		case field.Type == schema.Address:
			return entry.Parts == nil
		}
		return !isTable
	}
	return p.field.Block.Label != nil && len(entries) > 0 && !slices.ContainsFunc(entries, isAttribute)
}

// add binds one block. What is written out is bound once, however often it is read.
func (p *splitter) add(written *syntax.Attribute, labels []string, attributes []*syntax.Attribute) {
	b := p.nested[written]
	if b == nil {
		b = &body{Block: &syntax.Block{Pos: written.Pos, Type: p.field.Name, Labels: labels}, source: p.outer.source, outer: p.outer}
		b.Attributes, b.isChoice = p.withLabel(written, labels, attributes), p.field.Choice
		for _, attribute := range attributes {
			if attribute.Name == "ignore_changes" && written.Parts != nil && written.Parts.IsBlock {
				attribute.QuoteWords()
			}
		}
		p.bind(b, p.field.Block)
		if written.Parts != nil {
			p.nested[written] = b
		}
	}
	p.bodies = append(p.bodies, b)
}

// withLabel returns a block's attributes as if it had no label.
func (p *splitter) withLabel(written *syntax.Attribute, labels []string, attributes []*syntax.Attribute) []*syntax.Attribute {
	label := p.field.Block.Label
	switch {
	case len(labels) == 0:
		return attributes
	case len(labels) == 1 && p.field.Choice:
		chosen := *written
		chosen.Name, chosen.Parts = labels[0], &syntax.Parts{Items: attributes, IsBlock: true}
		return []*syntax.Attribute{&chosen}
	case len(labels) == 1 && label != nil:
		return append([]*syntax.Attribute{{Pos: written.Pos, EndLine: written.Line, Name: label.Name, Value: cty.StringVal(labels[0])}}, attributes...)
	}
	form := p.field.Name
	if label != nil || p.field.Choice {
		form += ` "LABEL"`
	}
	p.report(written.Error(fmt.Sprintf("wrong number of labels on a %s block", p.field.Name), "Write "+form+" { ... }."))
	return attributes
}

// bindNested finds the mistakes in the blocks of b that are written out, as bind
// does for attributes: also in a step that is switched off or overridden.
func (c *compiler) bindNested(b *body) {
	for _, s := range b.settings {
		if s.field.Type == schema.Block && s.Parts != nil {
			c.split(s, b, nil, b.title())
		}
	}
}
