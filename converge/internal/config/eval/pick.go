package eval

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/funcs"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// A pick calls lookup, element or length directly when it can. cty walks every argument of
// a call, which is quadratic when each instance looks into one large map.
type pick struct {
	call
	pure *pureCall
	// byName says that it is a lookup whose key is written out.
	byName bool
}

func isPick(call *hclsyntax.FunctionCallExpr) bool {
	return call.Name == "lookup" && len(call.Args) >= 2 || call.Name == "element" && len(call.Args) == 2 || call.Name == "length" && len(call.Args) == 1
}

func (p pick) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	args := make([]cty.Value, len(p.pure.call.Args))
	for i, arg := range p.pure.call.Args {
		var diags hcl.Diagnostics
		if args[i], diags = arg.Value(ctx); diags.HasErrors() {
			return cty.DynamicVal, diags
		}
	}
	if p.byName && p.pure.call.Name == "lookup" {
		if key, plain := plainKey(args[1]); plain {
			p.evaluator.scope.Picked(key.Text)
		}
	}
	if value, ok := p.direct(args); ok {
		return value, nil
	}
	if p.evaluator.stopped != nil {
		return cty.DynamicVal, nil
	}
	return p.finish(p.pure.apply(ctx, args))
}

// direct leaves errors to the ordinary call, which words them, and sets, which must be walked.
func (p pick) direct(args []cty.Value) (cty.Value, bool) {
	if doubt.On(args[0]) || args[0].Type().IsSetType() {
		return cty.NilVal, false
	}
	function := funcs.Length
	switch p.pure.call.Name {
	case "element":
		return element(args[0], args[1])
	case "lookup":
		if key, plain := plainKey(args[1]); !plain || key.IsNumber {
			return cty.NilVal, false
		}
		function = funcs.Lookup
	}
	value, err := function(args)
	return value, err == nil
}

// element wraps around at both ends of the list.
func element(list, position cty.Value) (cty.Value, bool) {
	list, marks := list.Unmark()
	key, plain := exactKey(position)
	if t := list.Type(); !plain || !key.IsNumber || !t.IsListType() && !t.IsTupleType() || !list.IsKnown() || list.IsNull() || list.LengthInt() == 0 {
		return cty.NilVal, false
	}
	index, _ := position.AsBigFloat().Int64()
	length := int64(list.LengthInt())
	return list.Index(cty.NumberIntVal((index%length + length) % length)).WithMarks(marks), true
}
