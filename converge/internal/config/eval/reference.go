package eval

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/rawtext"
)

// A Reference is a name with the attributes and indexes that follow it, so that
// a Scope need compute only the part that is asked for.
type Reference struct {
	Root string
	// Keys end before the first that is secret or unknown.
	Keys []Key
	// Literal counts the first of them that are written out rather than computed.
	Literal int
	At      syntax.Pos
	// AsAddress says that a step is being named rather than read.
	AsAddress bool
}

// Path returns the text of each key.
func (r Reference) Path() []string {
	texts := make([]string, len(r.Keys))
	for i, key := range r.Keys {
		texts[i] = key.Text
	}
	return texts
}

// A Key is an attribute's name or an index.
type Key struct {
	Text     string
	IsNumber bool
}

// Index returns the key as an address writes it: [0] or ["ann"].
func (k Key) Index() string {
	if k.IsNumber {
		return "[" + k.Text + "]"
	}
	return "[" + strconv.Quote(rawtext.Unescape(k.Text)) + "]"
}

type reference struct {
	*node
	evaluator *Evaluator
	root      string
	keys      []hclsyntax.Expression
	address   bool
}

func keysOf(traversal hcl.Traversal) []hclsyntax.Expression {
	keys := make([]hclsyntax.Expression, 0, len(traversal))
	for _, part := range traversal {
		switch part := part.(type) {
		case hcl.TraverseAttr:
			keys = append(keys, &hclsyntax.LiteralValueExpr{Val: cty.StringVal(part.Name)})
		case hcl.TraverseIndex:
			keys = append(keys, &hclsyntax.LiteralValueExpr{Val: part.Key})
		}
	}
	return keys
}

// extend makes expr, which is source followed by keys, one reference if source is one.
func extend(expr, source hclsyntax.Expression, keys []hclsyntax.Expression, address bool) hclsyntax.Expression {
	base, ok := source.(*reference)
	if !ok {
		return expr
	}
	whole := &node{Expression: expr, SrcRange: base.SrcRange}
	return &reference{whole, base.evaluator, base.root, slices.Concat(base.keys, keys), address}
}

func (r *reference) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	asked := Reference{Root: r.root, At: syntax.At(r.SrcRange), AsAddress: r.address}
	values := make([]cty.Value, len(r.keys))
	for i, expr := range r.keys {
		var diags hcl.Diagnostics
		if values[i], diags = expr.Value(ctx); diags.HasErrors() {
			return cty.DynamicVal, diags
		}
		if key, ok := plainKey(values[i]); ok && len(asked.Keys) == i {
			asked.Keys = append(asked.Keys, key)
			if asked.Literal == i && isLiteral(expr) {
				asked.Literal++
			}
		}
	}
	value, used, diags := r.evaluator.scope.Resolve(asked)
	for i := used; i < len(values) && !diags.HasErrors(); i++ {
		if i < len(asked.Keys) && isLiteral(r.keys[i]) {
			r.evaluator.scope.Picked(asked.Keys[i].Text)
		}
		container, refusal := doubt.Open(value)
		if refusal != nil {
			return cty.DynamicVal, Refuse(refusal, asked.At)
		}
		if value, diags = hcl.Index(container, values[i], &r.SrcRange); diags.HasErrors() && i < len(asked.Keys) {
			diags = asked.missing(container, i, diags)
		}
		value = value.WithSameMarks(container, values[i])
	}
	if diags.HasErrors() {
		return cty.DynamicVal, slices.Clip(diags)
	}
	return r.evaluator.admit(r.node, value), nil
}

// isLiteral reports whether a key is the same wherever it is evaluated.
func isLiteral(expr hclsyntax.Expression) bool {
	switch expr := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return true
	case *hclsyntax.TemplateExpr:
		return expr.IsStringLiteral()
	}
	return false
}

func plainKey(value cty.Value) (Key, bool) {
	switch {
	case value.IsMarked() || !value.IsKnown() || value.IsNull():
	case value.Type() == cty.String:
		return Key{Text: value.AsString()}, true
	case value.Type() == cty.Number && value.AsBigFloat().IsInt():
		number, _ := value.AsBigFloat().Int64()
		return Key{Text: strconv.FormatInt(number, 10), IsNumber: true}, true
	}
	return Key{}, false
}

// missing rewords HCL's error for key number i, which container does not have.
func (r Reference) missing(container cty.Value, i int, diags hcl.Diagnostics) hcl.Diagnostics {
	name := r.Root
	for _, key := range r.Keys[:i] {
		if hclsyntax.ValidIdentifier(key.Text) {
			name += "." + key.Text
		} else {
			name += key.Index()
		}
	}
	advice := diags[0].Detail
	if t := container.Type(); !container.IsNull() && (t.IsObjectType() || t.IsMapType()) {
		advice = "If it may be absent, give it a default with try(..., DEFAULT)."
		if !container.IsMarked() && container.IsKnown() {
			key, entries := r.Keys[i].Text, container.AsValueMap()
			if table := tableWith(key, entries); table != "" && r.Root == "facts" {
				advice = fmt.Sprintf("Did you mean %q?", name+"."+table+"."+key)
			} else {
				advice = suggest.Or(key, slices.Collect(maps.Keys(entries)), advice)
			}
		}
	}
	return diag.Note{Topic: "key"}.On(r.At.Error(fmt.Sprintf("%s has no %q", name, r.Keys[i].Text), advice))
}

// tableWith returns the name of the only entry that has key itself, or "".
func tableWith(key string, entries map[string]cty.Value) (found string) {
	for name, entry := range entries {
		if t := entry.Type(); entry.IsMarked() || !t.IsObjectType() || !t.HasAttribute(key) {
			continue
		}
		if found != "" {
			return ""
		}
		found = name
	}
	return found
}
