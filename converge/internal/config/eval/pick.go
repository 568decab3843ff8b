package eval

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/funcs"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// A pick calls lookup or length directly when it can. cty walks every argument of
// a call, which is quadratic when each instance looks into one large map.
type pick struct {
	*node
	call      *hclsyntax.FunctionCallExpr
	evaluator *Evaluator
	// byName says that it is a lookup whose key is written out.
	byName bool
}

func isPick(call *hclsyntax.FunctionCallExpr) bool {
	return !call.ExpandFinal && (call.Name == "lookup" && len(call.Args) >= 2 || call.Name == "length" && len(call.Args) == 1)
}

func (p pick) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	args := make([]cty.Value, len(p.call.Args))
	for i, arg := range p.call.Args {
		var diags hcl.Diagnostics
		if args[i], diags = arg.Value(ctx); diags.HasErrors() {
			return cty.DynamicVal, diags
		}
	}
	if p.byName {
		if key, plain := plainKey(args[1]); plain {
			p.evaluator.scope.Picked(key.Text)
		}
	}
	if value, ok := p.direct(args); ok {
		return value, nil
	}
	ordinary := *p.call
	ordinary.Args = nil
	for i, arg := range args {
		ordinary.Args = append(ordinary.Args, &hclsyntax.LiteralValueExpr{Val: arg, SrcRange: p.call.Args[i].Range()})
	}
	return call{around(&ordinary), p.evaluator}.Value(ctx)
}

// direct leaves errors to the ordinary call, which words them.
func (p pick) direct(args []cty.Value) (cty.Value, bool) {
	if doubt.On(args[0]) {
		return cty.NilVal, false
	}
	function := funcs.Length
	if p.call.Name == "lookup" {
		if key, plain := plainKey(args[1]); !plain || key.IsNumber {
			return cty.NilVal, false
		}
		function = funcs.Lookup
	}
	value, err := function(args)
	return value, err == nil
}
