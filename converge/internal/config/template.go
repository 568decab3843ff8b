package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A template is a parsed template file, or the reason why not.
type template struct {
	expr  *eval.Expression
	diags hcl.Diagnostics
}

// template renders a step's template with its vars.
func (d *stepDecoder) template(chosen choice) step.Template {
	ref, readable := d.block.reference(chosen)
	if !readable || d.options.Offline && !comesWithConfig(ref, schema.Text(chosen.value)) {
		d.unknown = true
		return step.Template{Ref: ref}
	}
	vars, ok := d.find("vars")
	if !ok {
		vars.value = cty.EmptyObjectVal
	}
	in := d.values.frame(chosen.part.body, d.node.module, chosen.part.each)
	if in.each == nil {
		in.each = d.node.merged[0].each // an override's template serves the same instance
	}
	var err error
	if in.vars, err = templateVars(vars.value); err != nil {
		d.block.fail(vars.invalid(d.node.title(), err.Error(), ""))
	}
	if in.vars == nil {
		d.unknown, d.node.step.Rendered = true, cty.UnknownVal(cty.String)
		return step.Template{Ref: ref, Rendered: step.Text{Secret: secret.In(vars.value)}}
	}
	r := d.values.exprs.render(ref, in)
	if d.block.fail(diag.Place(r.diags, chosen.Range())); r.failed() {
		return step.Template{Ref: ref}
	}
	d.options.Secrets.AddValue(r.value)
	d.addHieraKeys(chosen.field, r.uses)
	d.common.Sensitive = d.common.Sensitive || r.private
	d.node.after = append(d.node.after, r.steps...)
	d.unknown = d.unknown || !d.options.withoutFingerprints(r.value).IsKnown()
	d.node.step.Rendered = r.value
	d.node.step.HoldsSecret = d.node.step.HoldsSecret || secret.In(r.value)
	return step.Template{Ref: ref, Rendered: step.Text{Value: schema.Text(r.value), Secret: secret.In(r.value)}}
}

// addHieraKeys adds the Hiera keys that a template read to those of its attribute.
func (d *stepDecoder) addHieraKeys(field *schema.Field, read uses) {
	chosen := &d.chosen[slices.IndexFunc(d.chosen, func(c choice) bool { return c.field == field })]
	chosen.keys = slices.Clip(chosen.keys)
	chosen.add(uses{keys: read.keys, data: read.data})
}

// templateVars returns nil if vars is unknown or wrong.
func templateVars(vars cty.Value) (map[string]cty.Value, error) {
	vars, marks := vars.Unmark()
	if !vars.IsKnown() {
		return nil, nil
	}
	if vars.IsNull() || !schema.IsMap(vars) {
		return nil, errors.New("the variables of a template must be a map")
	}
	names := map[string]cty.Value{}
	for key, value := range vars.Elements() {
		if slices.Contains(reservedNames(), key.AsString()) {
			return nil, fmt.Errorf("%q already has a meaning in templates; give the variable another name", key.AsString())
		}
		names[key.AsString()] = value.WithMarks(marks)
	}
	return names, nil
}

// render gives a string. Errors in reading the template have no place.
func (x *interpreter) render(ref content.Ref, in frame) result {
	t := x.parseTemplate(ref)
	if t.diags != nil {
		return failure(t.diags)
	}
	in.from, in.toml, in.script = ref, false, false
	at := syntax.Pos{File: x.files.nameOf(ref), Line: 1}
	r := x.within(in, at, func() (cty.Value, hcl.Diagnostics) { return x.cached.evaluator.Render(t.expr) })
	if r.failed() {
		return r
	}
	// A template that is one interpolation has that value's type.
	settled, refusal := doubt.Settle(r.value, doubt.AsText)
	if refusal != nil {
		return failure(eval.Refuse(refusal, at))
	}
	text, err := convert.Convert(settled, cty.String)
	if err != nil || text.IsNull() {
		return failure(at.Error("the template gives "+schema.Describe(r.value), "Make a string of it, as join() and jsonencode() do."))
	}
	r.value = text
	return r
}

func (x *interpreter) parseTemplate(ref content.Ref) *template {
	if t := x.cached.templates[ref]; t != nil {
		return t
	}
	t := &template{}
	x.cached.templates[ref] = t
	text, diags := x.files.readText(ref, syntax.Pos{})
	if t.diags = diags; diags != nil {
		return t
	}
	name := x.files.nameOf(ref)
	x.cached.sources.Add(name, text)
	expr, diags := syntax.ParseTemplate(name, text)
	if t.diags = diag.About("", diags); diags == nil {
		t.expr = x.cached.evaluator.Prepare(expr, false)
	}
	return t
}

// TemplateFile implements funcs.Host.
func (x *interpreter) TemplateFile(text string, vars cty.Value) (cty.Value, error) {
	in := *x.frame
	ref, readable, err := x.locate(text)
	if err != nil {
		return cty.NilVal, err
	}
	if in.vars, err = templateVars(vars); err != nil {
		return cty.NilVal, syntax.Pos{}.FromError(err)
	}
	if !readable || in.vars == nil {
		return cty.UnknownVal(cty.String).WithSameMarks(vars), nil
	}
	r := x.render(ref, in)
	r.private = r.private || !r.failed() && x.files.isPrivate(ref)
	x.frame.used.add(r.uses)
	return r.value, asError(r.diags)
}
