package eval

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/conform"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// Refuse reports a doubtful value, if there is one, at its line in the data. try
// and can catch a null, but not a value that was misread.
func Refuse(refusal *doubt.Error, usedAt syntax.Pos) hcl.Diagnostics {
	if refusal == nil {
		return nil
	}
	at, advice := syntax.Pos{File: refusal.File, Line: refusal.Line}, refusal.Advice
	if at.File == "" {
		at = usedAt
	} else if usedAt.File != "" && usedAt.File != at.File {
		advice = "It is used at " + usedAt.String() + ". " + advice
	}
	return diag.Note{Hard: !refusal.Null}.On(at.Error(refusal.Cause, advice))
}

// spelled is a literal number that keeps its digits, such as 8.0.
type spelled struct {
	*node
	number    cty.Value
	evaluator *Evaluator
}

func (s spelled) Value(*hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	return s.evaluator.scope.Admit(s.number), nil
}

// An operand is an expression whose value is consumed rather than passed along.
type operand struct {
	*node
	check func(cty.Value) (cty.Value, *doubt.Error)
	last  memo
}

func checked(expr hclsyntax.Expression, check func(cty.Value) (cty.Value, *doubt.Error)) hclsyntax.Expression {
	return &operand{node: around(expr), check: check}
}

func (o *operand) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	value, diags := o.Expression.Value(ctx)
	if diags.HasErrors() {
		return doubt.Strip(value), diags
	}
	if result, known := o.last.recall(value); known {
		return result, diags
	}
	result, refusal := o.check(value)
	if refusal == nil {
		o.last.remember(result, value)
	}
	return result, append(diags, Refuse(refusal, syntax.At(o.SrcRange))...)
}

func settled(expr hclsyntax.Expression, use doubt.Use) hclsyntax.Expression {
	if _, literal := expr.(*hclsyntax.LiteralValueExpr); literal {
		return expr
	}
	return checked(expr, func(value cty.Value) (cty.Value, *doubt.Error) { return doubt.Settle(value, use) })
}

func opened(expr hclsyntax.Expression) hclsyntax.Expression { return checked(expr, doubt.Open) }

// iterated is opened for a loop. An opened set may be a tuple, whose keys are
// positions, so a loop that reads the keys of a set gets its items as text.
func iterated(expr hclsyntax.Expression, readsKeys bool) hclsyntax.Expression {
	return checked(expr, func(value cty.Value) (cty.Value, *doubt.Error) {
		if !readsKeys || !value.Type().IsSetType() || !doubt.On(value) {
			return doubt.Open(value)
		}
		value, refusal := doubt.Settle(value, doubt.AsText)
		if set, err := conform.To(value, cty.Set(cty.DynamicPseudoType)); refusal == nil && err == nil {
			value = set
		}
		return value, refusal
	})
}

// traversed follows traversal from source, and opens each value on the way.
func traversed(source hclsyntax.Expression, traversal hcl.Traversal, at hcl.Range) hclsyntax.Expression {
	for i := range traversal {
		source = &hclsyntax.RelativeTraversalExpr{Source: opened(source), Traversal: traversal[i : i+1], SrcRange: at}
	}
	return source
}

// settleOperands prepares the two sides of an operator.
func settleOperands(expr *hclsyntax.BinaryOpExpr) hclsyntax.Expression {
	switch {
	case expr.Op == hclsyntax.OpLessThan, expr.Op == hclsyntax.OpLessThanOrEqual, expr.Op == hclsyntax.OpGreaterThan, expr.Op == hclsyntax.OpGreaterThanOrEqual:
		expr.LHS, expr.RHS = checked(expr.LHS, ordered), checked(expr.RHS, ordered)
	case expr.Op != hclsyntax.OpEqual && expr.Op != hclsyntax.OpNotEqual:
		expr.LHS, expr.RHS = settled(expr.LHS, doubt.AsNumber), settled(expr.RHS, doubt.AsNumber)
	case isNull(expr.RHS):
		expr.LHS = checked(expr.LHS, testedForNull)
		return &comparison{node: around(expr), expr: expr, withNull: true}
	case isNull(expr.LHS):
		expr.RHS = checked(expr.RHS, testedForNull)
		return &comparison{node: around(expr), expr: expr, withNull: true}
	default:
		return &comparison{node: around(expr), expr: expr}
	}
	return expr
}

// ordered prepares one side of <, <=, > or >=.
func ordered(value cty.Value) (cty.Value, *doubt.Error) {
	if refusal := doubt.CheckDecimal(value); refusal != nil {
		return cty.DynamicVal, refusal
	}
	return doubt.Settle(value, doubt.AsNumber)
}

// A comparison is == or !=, where each side decides what is doubtful in the other.
type comparison struct {
	*node
	expr *hclsyntax.BinaryOpExpr
	// withNull says that one side is the word null, and that the other has been checked.
	withNull bool
	last     memo
}

func (c *comparison) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	left, right := evaluate(c.expr.LHS, ctx), evaluate(c.expr.RHS, ctx)
	if result, known := c.last.recall(left.value, right.value); known && len(left.diags)+len(right.diags) == 0 {
		return result, nil
	}
	if !c.withNull && !left.diags.HasErrors() && !right.diags.HasErrors() {
		_, inLeft := doubt.Settle(left.value, doubt.Whole)
		_, inRight := doubt.Settle(right.value, doubt.Whole)
		if refusal := cmp.Or(inLeft, inRight, doubt.CheckCompared(left.value, right.value)); refusal != nil {
			return cty.UnknownVal(cty.Bool), Refuse(refusal, syntax.At(c.SrcRange))
		}
	}
	plain := hclsyntax.BinaryOpExpr{LHS: left, Op: c.expr.Op, RHS: right, SrcRange: c.SrcRange}
	result, diags := plain.Value(ctx)
	if len(diags) == 0 {
		c.last.remember(result, left.value, right.value)
	}
	return result, diags
}

func isNull(expr hclsyntax.Expression) bool {
	literal, ok := expr.(*hclsyntax.LiteralValueExpr)
	return ok && literal.Val.IsNull()
}

// testedForNull uses nothing that is inside value.
func testedForNull(value cty.Value) (cty.Value, *doubt.Error) {
	if _, refusal := doubt.Open(value); refusal != nil && !refusal.Null {
		return cty.DynamicVal, refusal
	}
	return doubt.Strip(value), nil
}

// settleArguments prepares the arguments that HCL converts to a fixed type, which
// would lose the marks of nulls. funcs.Guard sees to the others.
func (p *preparer) settleArguments(expr *hclsyntax.FunctionCallExpr) {
	function, ok := p.library[expr.Name]
	if !ok || expr.Name == "try" || expr.Name == "can" || expr.Name == "jsondecode" {
		return
	}
	params := function.Params()
	for i, arg := range expr.Args {
		param := function.VarParam()
		if i < len(params) {
			param = &params[i]
		}
		switch {
		case param == nil:
		case param.Type.HasDynamicTypes():
			if expr.ExpandFinal && i == len(expr.Args)-1 {
				expr.Args[i] = opened(arg)
			}
		case expr.Name == "compact":
			expr.Args[i] = checked(arg, compacted)
		case slices.ContainsFunc([]cty.Type{cty.Number, cty.List(cty.Number), cty.Bool, cty.List(cty.Bool)}, param.Type.Equals):
			expr.Args[i] = settled(arg, doubt.AsNumber)
		default:
			expr.Args[i] = settled(arg, doubt.AsText)
		}
	}
}

// compacted prepares a list whose nulls are about to be removed.
func compacted(list cty.Value) (cty.Value, *doubt.Error) {
	list, refusal := doubt.Open(list)
	if refusal != nil {
		return list, refusal
	}
	return doubt.Settle(doubt.Drop(list, func(d *doubt.Doubt) bool { return d.Kind == doubt.Null }), doubt.AsText)
}

// A conditional has the doubts of the result that it chooses. HCL would give it
// the marks of both.
type conditional struct {
	*node
	expr *hclsyntax.ConditionalExpr
	// A loop may take turns between the two results.
	lastYes, lastNo memo
}

func (c *conditional) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	yes, no, condition := evaluate(c.expr.TrueResult, ctx), evaluate(c.expr.FalseResult, ctx), evaluate(c.expr.Condition, ctx)
	truth, _ := condition.value.Unmark()
	truth, err := convert.Convert(truth, cty.Bool)
	if err != nil || !truth.IsKnown() || truth.IsNull() {
		return (&hclsyntax.ConditionalExpr{Condition: condition, TrueResult: yes, FalseResult: no, SrcRange: c.SrcRange}).Value(ctx)
	}
	chosen, other, last := &yes, &no, &c.lastYes
	if truth.False() {
		chosen, other, last = &no, &yes, &c.lastNo
	}
	given, doubtful := []cty.Value{condition.value, yes.value, no.value}, chosen.value
	if result, known := last.recall(given...); known && len(condition.diags)+len(chosen.diags) == 0 {
		return result, nil
	}
	if converted, ok := conform.Choice(doubt.Strip(chosen.value), doubt.Strip(yes.value).Type(), doubt.Strip(no.value).Type()); ok {
		chosen.value, other.value = converted, cty.NullVal(converted.Type()).WithSameMarks(other.value)
	}
	result, diags := (&hclsyntax.ConditionalExpr{Condition: condition, TrueResult: yes, FalseResult: no, SrcRange: c.SrcRange}).Value(ctx)
	if diags.HasErrors() {
		return result, diags
	}
	if result = doubt.Carry(doubtful, result); len(diags) == 0 {
		last.remember(result, given...)
	}
	return result, diags
}

// An evaluated expression gives the value that it has already computed, without doubts.
type evaluated struct {
	*node
	value cty.Value
	diags hcl.Diagnostics
}

func evaluate(expr hclsyntax.Expression, ctx *hcl.EvalContext) evaluated {
	value, diags := expr.Value(ctx)
	return evaluated{around(expr), value, diags}
}

func (e evaluated) Value(*hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	return doubt.Strip(e.value), e.diags
}
