package eval

import (
	"errors"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/funcs"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// watched shows a value to see on its way. Once a limit is passed it yields
// unknown values, on which HCL's loops end at once.
type watched struct {
	*node
	evaluator *Evaluator
	see       func(cty.Value, hcl.Range)
}

func (e *Evaluator) watch(expr hclsyntax.Expression, see func(cty.Value, hcl.Range)) hclsyntax.Expression {
	return watched{around(expr), e, see}
}

func (w watched) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if w.evaluator.stopped != nil {
		return cty.DynamicVal, nil
	}
	value, diags := w.Expression.Value(ctx)
	if w.see(value, w.SrcRange); w.evaluator.stopped != nil {
		return cty.DynamicVal, nil
	}
	return value, diag.Distinct(diags)
}

func (e *Evaluator) countTurns(collection cty.Value, at hcl.Range) {
	if plain, _ := collection.Unmark(); plain.IsKnown() && !plain.IsNull() && plain.CanIterateElements() {
		e.iterate(plain.LengthInt(), at)
	}
}

func (e *Evaluator) countSize(value cty.Value, at hcl.Range) {
	if e.current.size += funcs.Size(value); e.current.size > funcs.MaxSize {
		e.stop(funcs.ErrTooLarge, at)
	}
}

func (e *Evaluator) countPart(value cty.Value, at hcl.Range) {
	e.countSize(value, at)
	e.countText(value, at)
}

func (e *Evaluator) checkNumber(value cty.Value, at hcl.Range) {
	if syntax.IsHuge(value) && e.stopped == nil {
		e.stopped = syntax.At(at).Error("the number is infinite or too large", "Check for a division by zero.")
	}
}

// learnKey records a secret key, which HCL prints if it is a duplicate.
func (e *Evaluator) learnKey(key cty.Value, _ hcl.Range) { e.secrets.AddValue(key) }

// An attempt is an argument of try or can.
type attempt struct {
	*node
	evaluator *Evaluator
}

func (a attempt) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	value, diags := a.Expression.Value(ctx)
	for _, d := range diags {
		if budget := a.evaluator.current; diag.NoteOf(d).Hard {
			budget.escaped = diag.Distinct(append(budget.escaped, d))
		}
	}
	return value, diags
}

// A call passes on the diagnostics that a function gave as its error.
type call struct {
	*node
	evaluator *Evaluator
}

func (c call) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if c.evaluator.stopped != nil {
		return cty.DynamicVal, nil
	}
	return c.finish(c.Expression.Value(ctx))
}

func (c call) finish(value cty.Value, diags hcl.Diagnostics) (cty.Value, hcl.Diagnostics) {
	c.evaluator.countText(value, c.SrcRange)
	if c.evaluator.checkNumber(value, c.SrcRange); c.evaluator.stopped != nil {
		return cty.DynamicVal, nil
	}
	// What a function makes of a secret may end up inside a longer text, and be printed alone.
	if value.IsMarked() && value.Type() == cty.String {
		c.evaluator.secrets.AddValue(value)
	}
	if len(diags) != 1 {
		return c.evaluator.admit(c.node, value), diags
	}
	failure, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](diags[0])
	if !ok {
		return value, diags
	}
	if errors.Is(failure.FunctionCallError(), funcs.ErrTooLarge) {
		c.evaluator.stop(funcs.ErrTooLarge, c.SrcRange)
	}
	if errors.Is(failure.FunctionCallError(), funcs.ErrOnSecret) {
		c.evaluator.failedOnSecret = true
	}
	if refusal, ok := errors.AsType[*doubt.Error](failure.FunctionCallError()); ok {
		return value, Refuse(refusal, syntax.At(c.SrcRange))
	}
	if worded, ok := errors.AsType[hcl.Diagnostics](failure.FunctionCallError()); ok {
		return value, diag.Place(worded, c.SrcRange)
	}
	return value, diags
}
