package eval

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
)

// own returns a copy of one node whose children may be replaced. The parsed tree must
// stay as it is: a list of blocks shares its nodes with its parts, and assertions, the
// search for cycles and the survey read it after it has been evaluated.
func own(expr hclsyntax.Expression) hclsyntax.Expression {
	switch expr := expr.(type) {
	case syntax.OneLine:
		return syntax.OneLine{ParenthesesExpr: new(*expr.ParenthesesExpr)}
	case *hclsyntax.ParenthesesExpr:
		return new(*expr)
	case *hclsyntax.IndexExpr:
		return new(*expr)
	case *hclsyntax.RelativeTraversalExpr:
		return new(*expr)
	case *hclsyntax.ForExpr:
		return new(*expr)
	case *hclsyntax.UnaryOpExpr:
		return new(*expr)
	case *hclsyntax.BinaryOpExpr:
		return new(*expr)
	case *hclsyntax.ConditionalExpr:
		return new(*expr)
	case *hclsyntax.SplatExpr:
		return new(*expr)
	case *hclsyntax.TemplateWrapExpr:
		return new(*expr)
	case *hclsyntax.TemplateJoinExpr:
		return new(*expr)
	case *hclsyntax.ObjectConsKeyExpr:
		return new(*expr)
	case *hclsyntax.FunctionCallExpr:
		copied := *expr
		copied.Args = slices.Clone(expr.Args)
		return &copied
	case *hclsyntax.TemplateExpr:
		copied := *expr
		copied.Parts = slices.Clone(expr.Parts)
		return &copied
	case *hclsyntax.TupleConsExpr:
		copied := *expr
		copied.Exprs = slices.Clone(expr.Exprs)
		return &copied
	case *hclsyntax.ObjectConsExpr:
		copied := *expr
		copied.Items = slices.Clone(expr.Items)
		return &copied
	}
	return expr
}
