package eval

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/funcs"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// Prepare copies expr, with its names, loops and calls replaced by nodes
// that answer to e. With addresses, the expression is a list of steps, and the
// references that are its items have Reference.AsAddress.
func (e *Evaluator) Prepare(expr hclsyntax.Expression, addresses bool) *Expression {
	p := preparer{Evaluator: e}
	expr = p.rewrite(expr, addresses)
	return &Expression{expr, p.diags}
}

// node lets our types stand in HCL's tree, whose interface has unexported methods.
type node = hclsyntax.ParenthesesExpr

func around(expr hclsyntax.Expression) *node {
	return &node{Expression: expr, SrcRange: expr.Range()}
}

type preparer struct {
	*Evaluator
	bound   []string // the variables of the enclosing for expressions
	inSplat bool
	diags   hcl.Diagnostics
}

func (p *preparer) rewrite(expr hclsyntax.Expression, address bool) hclsyntax.Expression {
	expr = own(expr)
	switch expr := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		if root := expr.Traversal.RootName(); !slices.Contains(p.bound, root) {
			return &reference{node: around(expr), evaluator: p.Evaluator, root: root, keys: keysOf(expr.Traversal[1:]), address: address}
		}
		return traversed(&hclsyntax.ScopeTraversalExpr{Traversal: expr.Traversal[:1], SrcRange: expr.SrcRange}, expr.Traversal[1:], expr.SrcRange)
	case *hclsyntax.IndexExpr:
		source := p.rewrite(expr.Collection, false)
		expr.Collection, expr.Key = opened(source), settled(p.rewrite(expr.Key, false), doubt.AsText)
		return extend(expr, source, []hclsyntax.Expression{expr.Key}, address)
	case *hclsyntax.RelativeTraversalExpr:
		source := p.rewrite(expr.Source, false)
		return extend(traversed(source, expr.Traversal, expr.SrcRange), source, keysOf(expr.Traversal), address)
	case *hclsyntax.FunctionCallExpr:
		return p.call(expr, address)
	case *hclsyntax.LiteralValueExpr:
		if p.children(expr, address); doubt.On(expr.Val) {
			return spelled{around(expr), expr.Val, p.Evaluator}
		}
	case *hclsyntax.ForExpr:
		p.loop(expr, address)
	case *hclsyntax.ConditionalExpr:
		p.children(expr, address)
		return &conditional{node: around(expr), expr: expr}
	case *hclsyntax.BinaryOpExpr:
		expr.LHS, expr.RHS = p.rewrite(expr.LHS, false), p.rewrite(expr.RHS, false)
		return p.watch(settleOperands(expr), p.checkNumber)
	case *hclsyntax.UnaryOpExpr:
		p.children(expr, false)
		return p.watch(expr, p.checkNumber)
	default:
		p.children(expr, address)
	}
	return expr
}

func (p *preparer) children(expr hclsyntax.Expression, address bool) {
	switch expr := expr.(type) {
	case syntax.OneLine:
		expr.Expression = p.rewrite(expr.Expression, address)
	case *hclsyntax.ParenthesesExpr:
		expr.Expression = p.rewrite(expr.Expression, address)
	case *hclsyntax.TemplateWrapExpr:
		expr.Wrapped = p.rewrite(expr.Wrapped, address)
	case *hclsyntax.TemplateJoinExpr:
		expr.Tuple = p.rewrite(expr.Tuple, false)
	case *hclsyntax.TemplateExpr:
		for i, part := range expr.Parts {
			if literal, ok := part.(*hclsyntax.LiteralValueExpr); !ok || doubt.On(literal.Val) || funcs.Size(literal.Val) > funcs.MaxSize {
				expr.Parts[i] = p.watch(settled(p.rewrite(part, false), doubt.AsText), p.countPart)
			}
		}
	case *hclsyntax.LiteralValueExpr:
		if funcs.Size(expr.Val) > funcs.MaxSize {
			p.stop(funcs.ErrTooLarge, expr.Range())
		}
	case *hclsyntax.UnaryOpExpr:
		expr.Val = settled(p.rewrite(expr.Val, false), doubt.AsNumber)
	case *hclsyntax.ConditionalExpr:
		expr.Condition = settled(p.rewrite(expr.Condition, false), doubt.AsNumber)
		expr.TrueResult, expr.FalseResult = p.rewrite(expr.TrueResult, address), p.rewrite(expr.FalseResult, address)
	case *hclsyntax.SplatExpr:
		p.splat(expr)
	case *hclsyntax.TupleConsExpr:
		for i, item := range expr.Exprs {
			expr.Exprs[i] = p.rewrite(item, address)
		}
	case *hclsyntax.ObjectConsExpr:
		for i, item := range expr.Items {
			expr.Items[i].KeyExpr = p.watch(settled(p.rewrite(item.KeyExpr, false), doubt.AsText), p.learnKey)
			expr.Items[i].ValueExpr = p.rewrite(item.ValueExpr, false)
		}
	case *hclsyntax.ObjectConsKeyExpr:
		if _, bare := expr.Wrapped.(*hclsyntax.ScopeTraversalExpr); !bare {
			expr.Wrapped = p.rewrite(expr.Wrapped, false)
		}
	}
}

func (p *preparer) loop(expr *hclsyntax.ForExpr, address bool) {
	expr.CollExpr = p.watch(iterated(p.rewrite(expr.CollExpr, false), expr.KeyVar != ""), p.countTurns)
	outer := p.bound
	p.bound = append(slices.Clip(outer), expr.KeyVar, expr.ValVar)
	expr.ValExpr = p.watch(p.rewrite(expr.ValExpr, address), p.countSize)
	if expr.KeyExpr != nil {
		expr.KeyExpr = p.watch(settled(p.rewrite(expr.KeyExpr, false), doubt.AsText), p.learnKey)
	}
	if expr.CondExpr != nil {
		expr.CondExpr = settled(p.rewrite(expr.CondExpr, false), doubt.AsNumber)
	}
	p.bound = outer
}

// splat counts as a loop where it runs once for each item of another.
func (p *preparer) splat(expr *hclsyntax.SplatExpr) {
	outer := p.inSplat
	if expr.Source = p.rewrite(expr.Source, false); outer {
		expr.Source = p.watch(expr.Source, p.countTurns)
	}
	p.inSplat = true
	expr.Each = p.rewrite(expr.Each, false)
	p.inSplat = outer
}

func (p *preparer) call(expr *hclsyntax.FunctionCallExpr, address bool) hclsyntax.Expression {
	p.provide(expr)
	byName := len(expr.Args) > 1 && isLiteral(expr.Args[1])
	for i, arg := range expr.Args {
		expr.Args[i] = p.rewrite(arg, address && (expr.Name == "concat" || expr.Name == "flatten"))
		if expr.Name == "try" || expr.Name == "can" {
			expr.Args[i] = attempt{around(expr.Args[i]), p.Evaluator}
		}
	}
	p.settleArguments(expr)
	function, known := p.library[expr.Name]
	switch _, isHosted := p.hosted[expr.Name]; {
	case !known, isHosted, expr.ExpandFinal, len(expr.Args) == 0:
		return call{around(expr), p.Evaluator}
	case expr.Name == "try", expr.Name == "can":
		return call{around(&trial{node: around(expr), call: expr}), p.Evaluator}
	}
	pure := &pureCall{node: around(expr), call: expr, types: funcs.ParameterTypes(function)}
	if isPick(expr) {
		return pick{call{around(pure), p.Evaluator}, pure, byName}
	}
	return call{around(pure), p.Evaluator}
}

// provide makes a function callable. A config that calls none builds no library.
func (p *preparer) provide(expr *hclsyntax.FunctionCallExpr) {
	if _, provided := p.root.Functions[expr.Name]; provided {
		return
	}
	if p.library == nil {
		p.library, p.hosted = funcs.Library(p.scope), funcs.Hosted(p.scope)
	}
	if function, ok := p.library[expr.Name]; ok {
		p.root.Functions[expr.Name] = funcs.Guard(expr.Name, function)
		return
	}
	advice := suggest.Or(expr.Name, slices.Collect(maps.Keys(p.library)), "docs/functions.md lists the functions.")
	unknown := syntax.At(expr.NameRange).Error(fmt.Sprintf("unknown function %q", expr.Name), advice)
	p.diags = append(p.diags, diag.Note{Hard: true}.On(unknown)...)
}
