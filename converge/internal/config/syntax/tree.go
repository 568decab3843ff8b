package syntax

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/rawtext"
)

type shape int

const (
	scalar shape = iota
	list
	table
)

// A node is a TOML or JSON value. Its Attribute has the key as Name, and is
// complete for a scalar.
type node struct {
	Attribute
	shape    shape
	children []*node
	// tables holds the children that TOML may reopen.
	tables map[string]*node
}

// A treeReader finds the blocks in a tree.
type treeReader struct {
	file  *File
	json  bool
	diags hcl.Diagnostics
}

func (r *treeReader) read(root *node) (*File, hcl.Diagnostics) {
	for _, child := range root.children {
		if r.file.FoldCase {
			child.Name = strings.ToLower(child.Name)
		}
		names, known := labelNames(child.Name)
		switch {
		case r.isComment(child), child.Name == "terraform":
		case known:
			r.blocks(child, child.Name, nil, names)
		case child.shape == table:
			r.file.Blocks = append(r.file.Blocks, &Block{Pos: child.Pos, Type: child.Name})
		case child.shape == list && len(child.children) > 0 && child.children[0].shape == table:
			r.blocks(child, "resource", []string{child.Name}, nil)
		default:
			r.file.Attributes = append(r.file.Attributes, r.attribute(child))
		}
	}
	slices.SortStableFunc(r.file.Blocks, func(a, b *Block) int { return cmp.Compare(a.Offset, b.Offset) })
	return r.file, r.diags
}

func (r *treeReader) isComment(n *node) bool { return r.json && n.Name == "//" }

// blocks descends through one table for each label that is still wanted. A list
// may stand at any level.
func (r *treeReader) blocks(n *node, blockType string, labels, wanted []string) {
	switch {
	case n.shape == list:
		for _, child := range n.children {
			r.blocks(child, blockType, labels, wanted)
		}
	case n.shape == scalar:
		r.diags = append(r.diags, n.Error(fmt.Sprintf("expected a %s block, found a single value", blockType), r.form(blockType))...)
	case len(wanted) > 0:
		for _, child := range n.children {
			if !r.isComment(child) {
				r.blocks(child, blockType, append(slices.Clip(labels), child.Name), wanted[1:])
			}
		}
	default:
		block := &Block{Pos: n.Pos, Type: blockType, Labels: labels, Attributes: make([]*Attribute, 0, len(n.children))}
		for _, child := range n.children {
			if !r.isComment(child) {
				block.Attributes = append(block.Attributes, r.attribute(child))
			}
		}
		r.file.Blocks = append(r.file.Blocks, block)
	}
}

func (r *treeReader) form(blockType string) string {
	names, _ := labelNames(blockType)
	keys := append([]string{blockType}, names...)
	if r.json {
		return `Write "` + strings.Join(keys, `": {"`) + `": {...` + strings.Repeat("}", len(keys)) + "."
	}
	return "Write [" + strings.Join(keys, ".") + "], and its attributes below."
}

func (r *treeReader) attribute(n *node) *Attribute {
	switch n.shape {
	case list:
		r.list(n)
	case table:
		r.object(n)
	case scalar:
	}
	for _, child := range n.children {
		n.EndLine = max(n.EndLine, child.EndLine)
	}
	r.keepParts(n)
	n.children = nil
	return &n.Attribute
}

func (r *treeReader) list(n *node) {
	values := make([]cty.Value, 0, len(n.children))
	for _, child := range n.children {
		if r.attribute(child).Expr == nil {
			values = append(values, child.Value)
		}
	}
	if len(values) == len(n.children) {
		n.Value = cty.TupleVal(values)
		return
	}
	tuple := &hclsyntax.TupleConsExpr{SrcRange: n.Range(), OpenRange: n.Range()}
	for _, child := range n.children {
		tuple.Exprs = append(tuple.Exprs, child.expression())
	}
	n.Expr = tuple
}

func (r *treeReader) object(n *node) {
	values := make(map[string]cty.Value, len(n.children))
	seen := make(map[string]Pos, len(n.children))
	for _, child := range n.children {
		if first, twice := seen[child.Name]; twice {
			r.diags = append(r.diags, setTwice(child.Name, first, child.Pos)...)
		}
		seen[child.Name] = child.Pos
		if r.attribute(child).Expr == nil && (!r.json || !isTemplate(child.Name)) {
			values[rawtext.Escape(child.Name)] = child.Value
		}
	}
	if len(values) == len(n.children) {
		n.Value = cty.ObjectVal(values)
		return
	}
	object := &hclsyntax.ObjectConsExpr{SrcRange: n.Range(), OpenRange: n.Range()}
	for _, child := range n.children {
		key := Attribute{Pos: child.Pos, Value: exactString(child.Name)}
		if r.json {
			r.diags = append(r.diags, key.setJSONString(child.Name)...)
		}
		object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: key.expression(), ValueExpr: child.expression()})
	}
	n.Expr = object
}

func (a *Attribute) expression() hclsyntax.Expression {
	if a.Expr != nil {
		return a.Expr
	}
	return &hclsyntax.LiteralValueExpr{Val: a.Value, SrcRange: a.Range()}
}
