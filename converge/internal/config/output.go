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

func (c *compiler) output(m *module, b *body) result {
	block := outputBlock{Value: cty.NullVal(cty.DynamicPseudoType)}
	r, _ := c.fill(b, b.frame(m, nil), &block)
	if r.value = block.Value; block.Sensitive {
		r.value = secret.Mark(r.value)
	}
	return r
}

// outputs returns those of the root files, in written order.
func (c *compiler) outputs() []desired.Output {
	var outputs []desired.Output
	for _, name := range c.root.names("output.") {
		b := c.root.definitions["output."+name].body
		r := c.definition(c.root, "output.", name, b.Pos)
		if c.report(r.diags); r.failed() {
			continue
		}
		value, diags := checkMisread(r.value, b.Pos)
		if c.report(diags); diags != nil {
			continue
		}
		var block outputBlock
		c.fill(b, b.frame(c.root, nil), &block, "value")
		c.Secrets.AddValue(r.value)
		outputs = append(outputs, desired.Output{Name: name, Description: block.Description, Value: value})
	}
	return outputs
}

// outputsOf returns all the outputs of a module as one object.
func (c *compiler) outputsOf(m *module, at syntax.Pos) result {
	var r result
	values := map[string]cty.Value{}
	for _, name := range m.names("output.") {
		output := c.definition(m, "output.", name, at)
		r.absorb(output)
		values[name] = output.value
	}
	r.value = cty.ObjectVal(values)
	return r
}
