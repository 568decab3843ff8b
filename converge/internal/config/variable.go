package config

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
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
func (c *compiler) variable(m *module, b *body) result {
	var block variableBlock
	flags, _ := c.fill(b, b.frame(m, nil), &block, "default", "type")
	want, defaults, diags := variableType(b)
	if diags = append(diags, flags.diags...); diags.HasErrors() {
		return failure(diags)
	}
	r, at := c.given(m, b, want, block.Sensitive)
	if r.failed() {
		return r
	}
	if block.Sensitive {
		r.value = secret.Mark(r.value)
	}
	c.Secrets.AddValue(r.value)
	given := r.value
	if r.value = doubt.Strip(given); defaults != nil && !r.value.IsNull() {
		r.value = defaults.Apply(r.value)
	}
	var err error
	if r.value, err = convert.Convert(r.value, want); err != nil {
		return failure(about("type", at.Error(fmt.Sprintf("invalid value for %svar.%s: %s", m.prefix, b.Labels[0], err),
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
func (c *compiler) given(m *module, b *body, want cty.Type, sensitive bool) (result, syntax.Pos) {
	name := b.Labels[0]
	fallback, hasDefault := b.setting("default")
	if text, ok := c.Vars[name]; ok && m == c.root {
		if sensitive {
			c.Secrets.Add(text)
		}
		return c.parseVar(text, want, b, sensitive), b.Pos
	}
	if argument := m.call.argument(name); argument != nil {
		if sensitive {
			c.hide(argument)
		}
		r := c.evaluate(argument, m.call.frame(m.call.module, m.each))
		if r.failed() || !r.value.IsNull() || !hasDefault {
			return r, argument.Pos
		}
		// Null in the data does not ask for the default. A module whose default is null may test for it.
		if _, refusal := doubt.Open(r.value); refusal != nil {
			if otherwise := c.evaluate(fallback.Attribute, b.frame(m, nil)); !otherwise.value.IsNull() {
				r = failure(eval.Refuse(refusal, argument.Pos))
			}
			return r, argument.Pos
		}
	}
	switch {
	case hasDefault:
		return c.evaluate(fallback.Attribute, b.frame(m, nil)), fallback.Pos
	case b.flawed || m != c.root:
		return failure(silently(b.Error(fmt.Sprintf("var.%s has no value", name), ""))), b.Pos
	case sensitive && c.Offline:
		return result{value: cty.DynamicVal}, b.Pos
	}
	return failure(about("value", b.Error(fmt.Sprintf("var.%s has no value", name), fmt.Sprintf("Give it a default, or pass --var %s=VALUE.", name)))), b.Pos
}

// parseVar takes text as it is, unless a list or map is wanted.
func (c *compiler) parseVar(text string, want cty.Type, b *body, sensitive bool) result {
	if want.IsPrimitiveType() || want == cty.DynamicPseudoType {
		return result{value: cty.StringVal(text)}
	}
	var r result
	if expr, diags := syntax.ParseExpression(text, b.Pos); diags != nil {
		r = failure(diags)
	} else {
		r = c.evaluate(&syntax.Attribute{Pos: b.Pos, Expr: expr}, frame{from: b.source.ref})
	}
	if !r.failed() {
		return r
	}
	advice := `Write it as in HCL, such as ["a", "b"] or {a = 1}.`
	if !sensitive {
		advice = r.diags[0].Detail + " " + advice
	}
	return failure(about("value", b.Error(fmt.Sprintf("--var %s is not a valid %s", b.Labels[0], typeexpr.TypeString(want)), advice)))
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

// checkVars refuses a --var that no root file declares.
func (c *compiler) checkVars() {
	for _, name := range slices.Sorted(maps.Keys(c.Vars)) {
		if c.root.definitions["var."+name] == nil && !c.excused.everything {
			c.report(syntax.Pos{}.Error(fmt.Sprintf("--var %s names no variable", name), suggest.Among(name, c.root.names("var."))))
		}
	}
}

// checkArguments compares a call with the variables of its module.
func (c *compiler) checkArguments(m *module) {
	k, names := m.call, m.names("var.")
	misspelt := map[string]bool{}
	for _, argument := range k.arguments {
		if k.argument(argument.Name) != argument {
			c.report(argument.Error(fmt.Sprintf("%s is set twice in %s", argument.Name, k.title()), "Remove one."))
		}
		if m.definitions["var."+argument.Name] == nil && !c.excused.everything {
			c.hide(argument)
			misspelt[suggest.Closest(argument.Name, names)] = true
			c.report(argument.Error(fmt.Sprintf("unknown variable %q in %s", argument.Name, k.title()), suggest.Among(argument.Name, names)))
		}
	}
	for _, name := range names {
		switch b := m.definitions["var."+name].body; {
		case c.blocks["module"].Field(name) != nil:
			c.report(b.Error(fmt.Sprintf("a module cannot have a variable called %q", name), "The module block uses that name itself. Rename the variable."))
		case k.argument(name) == nil && b.index("default") < 0 && !b.flawed && !misspelt[name]:
			c.report(k.Error(fmt.Sprintf("%s needs %s", k.title(), name), fmt.Sprintf("Set it here, or give the variable a default at %s.", b.Pos)))
		}
	}
}
