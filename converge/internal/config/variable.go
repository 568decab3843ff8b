package config

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/conform"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

type variableBlock struct {
	Default     cty.Value `hpt:"default"`
	Type        cty.Value `hpt:"type,public"`
	Description string    `hpt:"description,public"`
	Sensitive   bool      `hpt:"sensitive,public"`
}

// variable computes the variable that b declares in m.
func (e *evaluator) variable(m *module, b *body) result {
	var block variableBlock
	flags, _ := e.exprs.fill(b, e.frame(b, m, nil), &block, "default", "type")
	want, defaults, diags := variableType(b)
	if diags = append(diags, flags.diags...); diags.HasErrors() {
		return failure(diags)
	}
	r, at := e.given(m, b, want, block.Sensitive)
	if r.failed() {
		return r
	}
	if block.Sensitive {
		r.value = secret.Mark(r.value)
	}
	e.options.Secrets.AddValue(r.value)
	given := r.value
	if r.value = doubt.Strip(given); defaults != nil && !r.value.IsNull() {
		r.value = defaults.Apply(r.value)
	}
	var err error
	if r.value, err = conform.To(r.value, want); err != nil {
		return failure(diag.About("type", at.Error(fmt.Sprintf("invalid value for %svar.%s: %s", m.prefix, b.Labels[0], err),
			fmt.Sprintf("Give it a value of the type %s.", typeexpr.TypeString(want)))))
	}
	r.value = doubt.Carry(given, r.value)
	return r
}

// variableType reads the type, which TOML and JSON write in a string.
func variableType(b *body) (cty.Type, *typeexpr.Defaults, hcl.Diagnostics) {
	s, ok := b.setting("type")
	if !ok {
		return cty.DynamicPseudoType, nil, nil
	}
	expr, diags := s.Expr, hcl.Diagnostics(nil)
	if expr == nil && (s.Value.Type() != cty.String || s.Value.IsNull()) {
		diags = s.invalid(b.title(), "expected a type", `Write one such as "string" or "list(number)".`)
	} else if expr == nil {
		expr, diags = syntax.ParseExpression(s.Value.AsString(), s.Pos)
	}
	if diags != nil {
		return cty.NilType, nil, diags
	}
	switch hcl.ExprAsKeyword(expr) {
	case "list":
		return cty.List(cty.DynamicPseudoType), nil, nil
	case "map":
		return cty.Map(cty.DynamicPseudoType), nil, nil
	}
	return typeexpr.TypeConstraintWithDefaults(expr)
}

// given returns the value from the call, from --var or from the default, and its place.
func (e *evaluator) given(m *module, b *body, want cty.Type, sensitive bool) (result, syntax.Pos) {
	name := b.Labels[0]
	fallback, hasDefault := b.setting("default")
	if text, ok := e.options.Vars[name]; ok && m == e.catalog.root {
		if sensitive {
			e.options.Secrets.Add(text)
		}
		return e.parseVar(text, want, b, sensitive), b.Pos
	}
	if argument := m.call.argument(name); argument != nil {
		if sensitive {
			e.sources.Hide(argument)
		}
		r := e.exprs.evaluate(argument, e.frame(m.call.body, m.call.module, m.each))
		if r.failed() || !r.value.IsNull() || !hasDefault {
			return r, argument.Pos
		}
		// Null in the data does not ask for the default. A module whose default is null may test for it.
		if _, refusal := doubt.Open(r.value); refusal != nil {
			if otherwise := e.exprs.evaluate(fallback.Attribute, e.frame(b, m, nil)); !otherwise.value.IsNull() {
				r = failure(eval.Refuse(refusal, argument.Pos))
			}
			return r, argument.Pos
		}
	}
	switch {
	case hasDefault:
		return e.exprs.evaluate(fallback.Attribute, e.frame(b, m, nil)), fallback.Pos
	case b.hasErrors || m != e.catalog.root:
		return failure(diag.Secondary(b.Error(fmt.Sprintf("var.%s has no value", name), ""))), b.Pos
	case sensitive && e.options.Offline:
		return result{value: cty.DynamicVal}, b.Pos
	}
	return failure(diag.About("value", b.Error(fmt.Sprintf("var.%s has no value", name), fmt.Sprintf("Give it a default, or pass --var %s=VALUE.", name)))), b.Pos
}

// parseVar takes text as it is, unless a number, list or map is wanted.
func (e *evaluator) parseVar(text string, want cty.Type, b *body, sensitive bool) result {
	if want == cty.Number {
		if number, ok := syntax.ParseNumber(text, b.Pos); ok {
			return result{value: number}
		}
	}
	if want.IsPrimitiveType() || want == cty.DynamicPseudoType {
		return result{value: schema.StringOf(text)}
	}
	var r result
	if expr, diags := syntax.ParseExpression(text, b.Pos); diags != nil {
		r = failure(diags)
	} else {
		r = e.exprs.evaluate(&syntax.Attribute{Pos: b.Pos, Expr: expr}, b.frame())
	}
	if !r.failed() {
		return r
	}
	advice := `Write it as in HCL, such as ["a", "b"] or {a = 1}.`
	if !sensitive {
		advice = r.diags[0].Detail + " " + advice
	}
	return failure(diag.About("value", b.Error(fmt.Sprintf("--var %s is not a valid %s", b.Labels[0], typeexpr.TypeString(want)), advice)))
}

// argument returns the attribute that sets a variable, or nil. The call may be nil.
func (k *call) argument(name string) *syntax.Attribute {
	if k == nil {
		return nil
	}
	if i := slices.IndexFunc(k.arguments, func(a *syntax.Attribute) bool { return a.Name == name }); i >= 0 {
		return k.arguments[i]
	}
	return nil
}
