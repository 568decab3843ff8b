package eval

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/funcs"
)

// A lookup calls that function directly when it can. cty walks every argument of
// a call, which is quadratic when each instance looks into one large map.
type lookup struct {
	*node
	call *hclsyntax.FunctionCallExpr
}

func (l lookup) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	args := make([]cty.Value, len(l.call.Args))
	for i, arg := range l.call.Args {
		var diags hcl.Diagnostics
		if args[i], diags = arg.Value(ctx); diags.HasErrors() {
			return cty.DynamicVal, diags
		}
	}
	if key, plain := plainKey(args[1]); plain && !key.IsNumber {
		if value, err := funcs.Lookup(args); err == nil {
			return value, nil
		}
	}
	ordinary := *l.call
	ordinary.Args = nil
	for i, arg := range args {
		ordinary.Args = append(ordinary.Args, &hclsyntax.LiteralValueExpr{Val: arg, SrcRange: l.call.Args[i].Range()})
	}
	return ordinary.Value(ctx)
}
