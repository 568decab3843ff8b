package config

import (
	"context"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/jsonvalue"
	"github.com/hpt-agent/hpt-agent/internal/rawtext"
)

// Compile is the function Compile, with one more error for each assertion that does not hold.
func (t *Test) Compile(ctx context.Context, options Options) (*desired.State, Diagnostics) {
	options.Exports = t.exported
	if t.assert != nil {
		options.inspect = t.check
	}
	return Compile(ctx, options)
}

func (t *Test) check(e *evaluator, state *desired.State) {
	e.sources.Add(t.ref.Path, t.text)
	outputs := map[string]cty.Value{}
	for _, output := range state.Outputs {
		outputs[output.Name] = asWritten(output.Value)
	}
	in := frame{module: e.catalog.root, names: e, from: t.ref, vars: map[string]cty.Value{"steps": stepValues(state), "outputs": cty.ObjectVal(outputs)}}
	list, ok := t.assert.Expr.(*hclsyntax.TupleConsExpr)
	if !ok || len(list.Exprs) == 0 {
		e.diags.Report(e.assertion(t.assert, in))
		return
	}
	for _, expr := range list.Exprs {
		e.diags.Report(e.assertion(&syntax.Attribute{Pos: syntax.At(expr.Range()), Expr: expr}, in))
	}
}

// stepValues returns the steps by address, as render shows them.
func stepValues(state *desired.State) cty.Value {
	steps := map[string]cty.Value{}
	for i, s := range state.Steps {
		var notified []cty.Value
		for _, other := range s.Notify {
			notified = append(notified, cty.StringVal(rawtext.Escape(string(other.Address))))
		}
		fields := map[string]cty.Value{"position": cty.NumberIntVal(int64(i + 1)), "notifies": cty.TupleVal(notified)}
		if s.Rendered.Type() != cty.NilType {
			fields["rendered"] = s.Rendered
		}
		for _, attribute := range s.Attributes {
			fields[attribute.Name] = asWritten(attribute.Value)
		}
		steps[rawtext.Escape(string(s.Address))] = cty.ObjectVal(fields)
	}
	return cty.ObjectVal(steps)
}

// asWritten gives lists and maps the types that they have as literals. Otherwise == would
// find ["a"] unlike the list that holds "a".
func asWritten(value cty.Value) cty.Value {
	plain, marks := value.Unmark()
	if plain.IsNull() || !plain.IsKnown() || !plain.CanIterateElements() {
		return value
	}
	if t := plain.Type(); t.IsMapType() || t.IsObjectType() {
		fields := plain.AsValueMap()
		for name, field := range fields {
			fields[name] = asWritten(field)
		}
		return cty.ObjectVal(fields).WithMarks(marks)
	}
	items := plain.AsValueSlice()
	for i, item := range items {
		items[i] = asWritten(item)
	}
	return cty.TupleVal(items).WithMarks(marks)
}

// assertion returns why a condition, or a list of them, does not hold.
func (e *evaluator) assertion(condition *syntax.Attribute, in frame) hcl.Diagnostics {
	r := e.exprs.evaluate(condition, in)
	if r.failed() {
		return r.diags
	}
	value, _ := r.value.UnmarkDeep()
	if !value.IsWhollyKnown() {
		return condition.Error("the assertion depends on a value that a test cannot know", "A test reads no secret, and no remote or host file. Assert on something else.")
	}
	verdicts := []cty.Value{value}
	if !value.IsNull() && schema.IsList(value) {
		verdicts = value.AsValueSlice()
	}
	if len(verdicts) == 0 {
		return condition.Error("the assertion is an empty list, and so checks nothing", "")
	}
	for _, verdict := range verdicts {
		if verdict.IsNull() || verdict.Type() != cty.Bool {
			return condition.Error("the assertion is neither true nor false", "Write a condition. In TOML it goes inside '${{ }}'.")
		}
		if verdict.False() {
			return condition.Error("the assertion is false", e.operands(condition.Expr, in))
		}
	}
	return nil
}

// operands shows what a comparison or a function was given.
func (e *evaluator) operands(expr hclsyntax.Expression, in frame) string {
	show := func(operand hclsyntax.Expression) string {
		return fmt.Sprintf("%.2000s", jsonvalue.Encode(e.exprs.evaluate(&syntax.Attribute{Pos: syntax.At(operand.Range()), Expr: operand}, in).value))
	}
	switch expr := expr.(type) {
	case syntax.OneLine:
		return e.operands(expr.Expression, in)
	case *hclsyntax.TemplateWrapExpr:
		return e.operands(expr.Wrapped, in)
	case *hclsyntax.ParenthesesExpr:
		return e.operands(expr.Expression, in)
	case *hclsyntax.UnaryOpExpr:
		return e.operands(expr.Val, in)
	case *hclsyntax.BinaryOpExpr:
		return fmt.Sprintf("The left side is %s, and the right side is %s.", show(expr.LHS), show(expr.RHS))
	case *hclsyntax.FunctionCallExpr:
		if len(expr.Args) > 0 && expr.Name != "can" && expr.Name != "try" {
			return fmt.Sprintf("The first argument of %s is %s.", expr.Name, show(expr.Args[0]))
		}
	}
	return ""
}
