package config

import (
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// showAttributes fills Step.Attributes. A label counts as setting name, so that
// a step renders the same from every syntax.
func (d *stepDecoder) showAttributes() {
	n := d.node
	attributes := make([]desired.Attribute, 0, len(d.chosen)+1)
	for _, field := range n.kind.own.Fields {
		if chosen, ok := d.find(field.Name); ok {
			attributes = append(attributes, d.attribute(chosen))
		} else if field.Name == "name" && n.name != "" && !n.defaultOf(field).IsNull() {
			attributes = append(attributes, desired.Attribute{Name: "name", Setting: desired.Setting{Value: n.defaultOf(field), Origin: n.step.Origin}})
		}
	}
	for _, chosen := range d.chosen[d.own:] {
		attributes = append(attributes, d.attribute(chosen))
	}
	n.step.Attributes = attributes
}

func (d *stepDecoder) attribute(chosen choice) desired.Attribute {
	attribute := desired.Attribute{Name: chosen.field.Name, Setting: desired.Setting{Value: doubt.Strip(chosen.value), Origin: chosen.String()}}
	hidden := d.node.step.Sensitive && !chosen.field.Public
	if hidden {
		attribute.Value = secret.Mark(attribute.Value)
	}
	if d.options.Explain {
		attribute.Explained = d.explain(chosen, hidden)
	}
	return attribute
}

func (d *stepDecoder) explain(chosen choice, hidden bool) *desired.Explanation {
	explained := &desired.Explanation{Overridden: d.values.overridden(d.node, chosen), HieraKeys: chosen.hieraKeys()}
	if chosen.part.source.data {
		explained.HieraKeys = []string{"hpt::overrides"}
	}
	for _, found := range chosen.data {
		explained.Data = append(explained.Data, found.explain()...)
	}
	explained.Data = distinct(explained.Data)
	for i, lost := range explained.Overridden {
		if hidden {
			lost.Value = secret.Mark(lost.Value)
		}
		explained.Overridden[i].Value = doubt.Strip(lost.Value)
	}
	return explained
}
