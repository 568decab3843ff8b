package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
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
	field *schema.Field
	outer *body
	owner string
	// evaluate is nil before anything can be evaluated: what is computed is then left out.
	evaluate func(*syntax.Attribute) result
	found    []writtenBlock
	// result has the errors, and what computed blocks have read.
	result
	unknown, null bool
}

// A writtenBlock is one nested block, as the splitter finds it.
type writtenBlock struct {
	*syntax.Attribute
	labels     []string
	attributes []*syntax.Attribute
}

// split returns the nested blocks that an attribute stands for, bound.
func (bn *binder) split(written *syntax.Attribute, p *splitter) []*body {
	p.visit(written, nil, 0)
	bodies := make([]*body, len(p.found))
	for i, found := range p.found {
		bodies[i] = bn.bindWritten(found, p.field, p.outer)
	}
	// TOML gathers the tables of one label, however they are interleaved.
	slices.SortStableFunc(bodies, func(a, b *body) int { return cmp.Compare(a.Line, b.Line) })
	if !p.field.Repeated && len(bodies) > 1 {
		p.refuse(bodies[1].Pos, "there is more than one", fmt.Sprintf("Another is at %s. Keep one.", bodies[0].Pos))
	}
	return bodies
}

func (p *splitter) refuse(at syntax.Pos, cause, advice string) {
	p.diags = append(p.diags, diag.About(p.field.Name, at.Error(fmt.Sprintf("invalid %s in %s: %s", p.field.Name, p.owner, cause), advice))...)
}

func (p *splitter) visit(written *syntax.Attribute, labels []string, depth int) {
	parts := written.Parts
	if parts == nil {
		if parts = p.expandValue(written, depth); parts == nil {
			return
		}
	}
	switch {
	case parts.IsList:
		for _, item := range parts.Items {
			p.visit(item, labels, depth+1)
		}
	case parts.IsBlock:
		p.found = append(p.found, writtenBlock{written, parts.Labels, parts.Items})
	case labels != nil || !p.holdsLabels(parts.Items):
		p.found = append(p.found, writtenBlock{written, labels, parts.Items})
	case written.Parts == nil && len(parts.Items) > 1 && p.field.Repeated:
		p.refuse(written.Pos, "a map that is computed, or comes from Hiera, has no order",
			fmt.Sprintf("Give a list of maps, each with its %s.", p.field.Block.Label.Name))
	default:
		for _, item := range parts.Items {
			p.visit(item, []string{item.Name}, depth+1)
		}
	}
}

// expandValue returns the parts of an attribute that is known only as a value.
func (p *splitter) expandValue(written *syntax.Attribute, depth int) *syntax.Parts {
	if p.evaluate == nil {
		return nil
	}
	r := p.evaluate(written)
	var refusal *doubt.Error
	r.value, refusal = doubt.Open(r.value)
	r.diags = append(r.diags, eval.Refuse(refusal, written.Pos)...)
	switch p.include(r); {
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
		case field.Type == schema.Any && p.outer.Type == "kind":
			return entry.Parts == nil // a table is an attribute called default
		case field.Type == schema.Map || field.Type == schema.Block || field.Type == schema.Any:
			return true
		case field.Type == schema.Address:
			return entry.Parts == nil
		}
		return !isTable
	}
	return p.field.Block.Label != nil && len(entries) > 0 && !slices.ContainsFunc(entries, isAttribute)
}

// bindWritten binds a block that is written out only once, however often it is read.
func (bn *binder) bindWritten(written writtenBlock, field *schema.Field, outer *body) *body {
	if b := bn.nested[written.Attribute]; b != nil {
		return b
	}
	block := &syntax.Block{Pos: written.Pos, Type: field.Name, Labels: written.labels, Attributes: bn.withLabel(written, field)}
	for _, attribute := range written.attributes {
		if attribute.Name == "ignore_changes" && isBlock(written.Attribute) {
			attribute.QuoteWords()
		}
	}
	b := bn.bind(&body{Block: block, source: outer.source, outer: outer, isChoice: field.Choice}, field.Block)
	if written.Parts != nil {
		bn.nested[written.Attribute] = b
	}
	return b
}

// withLabel returns a block's attributes as if it had no label.
func (bn *binder) withLabel(written writtenBlock, field *schema.Field) []*syntax.Attribute {
	label, labels := field.Block.Label, written.labels
	switch {
	case len(labels) == 0:
		return written.attributes
	case len(labels) == 1 && field.Choice:
		chosen := *written.Attribute
		chosen.Name, chosen.Parts = labels[0], &syntax.Parts{Items: written.attributes, IsBlock: true}
		return []*syntax.Attribute{&chosen}
	case len(labels) == 1 && label != nil:
		return append([]*syntax.Attribute{{Pos: written.Pos, EndLine: written.Line, Name: label.Name, Value: cty.StringVal(labels[0])}}, written.attributes...)
	}
	form := field.Name
	if label != nil || field.Choice {
		form += ` "LABEL"`
	}
	bn.diags.Report(written.Error(fmt.Sprintf("wrong number of labels on a %s block", field.Name), "Write "+form+" { ... }."))
	return written.attributes
}

// bindNested finds the mistakes in the blocks of b that are written out, as bind
// does for attributes: also in a step that is switched off or overridden.
func (bn *binder) bindNested(b *body) {
	for _, s := range b.settings {
		if s.field.Type == schema.Block && s.Parts != nil {
			bn.split(s.Attribute, &splitter{field: s.field, outer: b, owner: b.title()})
		}
	}
}
