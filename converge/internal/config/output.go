package config

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

type outputBlock struct {
	Value       cty.Value `hpt:"value,required,nullable"`
	Description string    `hpt:"description,public"`
	Sensitive   bool      `hpt:"sensitive,public"`
}

func (e *evaluator) output(m *module, b *body) result {
	block := outputBlock{Value: cty.NullVal(cty.DynamicPseudoType)}
	r, _ := e.exprs.fill(b, e.frame(b, m, nil), &block)
	if r.value = block.Value; block.Sensitive {
		r.value = secret.Mark(r.value)
	}
	return r
}

// outputs returns those of the root files, in written order.
func (e *evaluator) outputs() []desired.Output {
	var outputs []desired.Output
	for _, name := range e.catalog.root.names("output.") {
		b := e.catalog.root.definitions["output."+name].body
		r := e.definition(e.catalog.root, "output.", name, b.Pos)
		if e.diags.Report(r.diags); r.failed() {
			continue
		}
		value, diags := checkMisread(r.value, b.Pos)
		if e.diags.Report(diags); diags != nil {
			continue
		}
		block := outputBlock{Sensitive: r.private}
		e.exprs.fill(b, e.frame(b, e.catalog.root, nil), &block, "value")
		if block.Sensitive {
			value = secret.Mark(value)
		}
		e.options.Secrets.AddValue(r.value)
		outputs = append(outputs, desired.Output{Name: name, Description: block.Description, Value: value})
	}
	return outputs
}

// outputsOf returns all the outputs of a module as one object.
func (e *evaluator) outputsOf(m *module, at syntax.Pos) result {
	var r result
	values := map[string]cty.Value{}
	for _, name := range m.names("output.") {
		output := e.definition(m, "output.", name, at)
		r.include(output)
		values[name] = output.value
	}
	r.value = cty.ObjectVal(values)
	return r
}
