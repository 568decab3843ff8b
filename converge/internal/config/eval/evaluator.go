// Package eval evaluates HCL expressions on demand and within bounds: a name is
// resolved only when evaluation reaches it, and nothing may grow without limit.
// It does not know what names mean.
package eval

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/funcs"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

const (
	// maxIterations limits the turns of all the loops in one expression.
	maxIterations = 250_000
	// maxText limits the bytes that all expressions together put into strings.
	maxText = 256 << 20
	// maxChain limits values that wait for one another, and templates in templates.
	maxChain = 200
	// templateCost is what rendering a template counts for, in iterations.
	templateCost = 10
)

var (
	errIterations = errors.New("the expression loops more often than the limit of 250,000 times")
	errText       = errors.New("expressions make more text than the limit of 256 MiB")
	errChain      = errors.New("references or templates nest deeper than the limit of 200; does a template render itself?")
)

// A Scope gives names their meaning.
type Scope interface {
	funcs.Host
	// Resolve returns the value of the root and of the first used keys.
	Resolve(Reference) (value cty.Value, used int, diags hcl.Diagnostics)
	// Picked is told of each key that an expression takes from a value by a name that is written out.
	Picked(name string)
	// Admit may add doubts to a value as it enters an expression.
	Admit(cty.Value) cty.Value
}

// An Evaluator serves one compile at a time. It is not safe for concurrent use.
type Evaluator struct {
	ctx     context.Context
	scope   *currentScope
	secrets *secret.Known

	library funcs.Table
	hosted  funcs.Table
	root    *hcl.EvalContext
	chain   int
	text    int
	current *budget
	// admitted has what the Scope last made of a large value, at each place.
	admitted map[*node]memo
	// stopped is the first limit that was passed. Nothing is evaluated after it.
	stopped        hcl.Diagnostics
	failedOnSecret bool
}

// A budget is what one expression has used up.
type budget struct {
	iterations int
	size       int
	// escaped holds the errors that try and can must not swallow.
	escaped hcl.Diagnostics
}

// currentScope lets the library, which is built once, call the Scope of each compile.
type currentScope struct{ Scope }

// New returns an Evaluator that tells secrets what HCL's messages might print.
func New(secrets *secret.Known) *Evaluator {
	return &Evaluator{scope: new(currentScope), secrets: secrets, root: &hcl.EvalContext{Functions: funcs.Table{}}}
}

// An Expression is ready to be evaluated, any number of times.
type Expression struct {
	expr  hclsyntax.Expression
	diags hcl.Diagnostics
}

// Stopped returns the limit that ended evaluation, if one did.
func (e *Evaluator) Stopped() hcl.Diagnostics { return e.stopped }

// FailedOnSecret reports whether a function has refused a secret, even inside try or can.
func (e *Evaluator) FailedOnSecret() bool { return e.failedOnSecret }

// Begin starts a compile. What was prepared for earlier ones stays valid.
func (e *Evaluator) Begin(ctx context.Context, scope Scope) {
	e.ctx, e.scope.Scope, e.text, e.failedOnSecret = ctx, scope, 0, false
	e.admitted = map[*node]memo{}
}

// Value evaluates expr. The Scope may call it again while it resolves a name.
func (e *Evaluator) Value(expr *Expression) (cty.Value, hcl.Diagnostics) {
	outer := e.current
	e.current = &budget{}
	defer func() { e.current = outer }()
	value, diags := e.evaluate(expr)
	return value, diag.Distinct(append(diags, e.current.escaped...))
}

// Render is Value for a template, which draws on the budget of any expression
// that asked for it.
func (e *Evaluator) Render(expr *Expression) (cty.Value, hcl.Diagnostics) {
	if e.current == nil {
		return e.Value(expr)
	}
	e.iterate(templateCost, expr.expr.Range())
	return e.evaluate(expr)
}

func (e *Evaluator) evaluate(expr *Expression) (value cty.Value, diags hcl.Diagnostics) {
	at := expr.expr.Range()
	e.chain++
	defer func() {
		e.chain--
		// HCL and cty panic on some values that users can write.
		if recover() != nil {
			value, diags = cty.DynamicVal, syntax.At(at).Error("cannot evaluate the expression", "Check the types of its operands, and that no number is infinite.")
		}
	}()
	if e.chain > maxChain {
		e.stop(errChain, at)
	}
	if diags = expr.diags; diags == nil && e.stopped == nil {
		if value, diags = expr.expr.Value(e.root); funcs.Size(value) > funcs.MaxSize {
			e.stop(funcs.ErrTooLarge, at)
		}
	}
	if e.stopped != nil {
		diags = e.stopped
	}
	if diags.HasErrors() {
		return cty.DynamicVal, slices.Clip(diags)
	}
	return value, diags
}

func (e *Evaluator) stop(cause error, at hcl.Range) {
	if e.stopped == nil {
		e.stopped = syntax.At(at).Error(cause.Error(), "Compute less here, or keep the content in a file and use src.")
	}
}

func (e *Evaluator) iterate(turns int, at hcl.Range) {
	if e.current.iterations += turns; e.current.iterations > maxIterations {
		e.stop(errIterations, at)
	}
	if err := e.ctx.Err(); err != nil && e.stopped == nil {
		e.stopped = syntax.At(at).Error("cannot finish compiling: "+err.Error(), "")
	}
}

func (e *Evaluator) countText(value cty.Value, at hcl.Range) {
	if value.Type() != cty.String {
		return
	}
	if e.text += funcs.Size(value); e.text > maxText {
		e.stop(errText, at)
	}
}
