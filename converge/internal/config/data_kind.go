package config

import (
	"fmt"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
)

// repeatable declares what the data source of any kind takes.
type repeatable struct {
	Count   int       `hpt:"count,public"`
	ForEach cty.Value `hpt:"for_each"`
}

// readData computes one instance of a kind's data source. Offline, its results
// are unknown.
func (e *evaluator) readData(m *module, b *body, each *instance) result {
	address, source := m.prefix+b.title()+each.index(), e.kinds.dataKind(b).Data()
	fields := schema.Of(source)
	block, r := e.decodeTarget(m, []*body{b}, each, address, fields, source)
	if r.failed() {
		return failure(r.diags)
	}
	if !e.options.Offline {
		if err := e.files.readDataSource(source, address); err != nil {
			return failure(diag.About("read", b.Error(fmt.Sprintf("cannot read %s: %s", address, err), "")))
		}
	}
	values := valuesByName(block.chosen)
	for _, field := range fields.Fields {
		switch _, isSet := values[field.Name]; {
		case isSet || !field.Computed:
		case e.options.Offline:
			values[field.Name] = cty.DynamicVal
			field.Set(source, withPlaceholders(field.Type, cty.DynamicVal))
		default:
			values[field.Name] = field.Get(source)
		}
	}
	if id, own := values["id"]; !own {
		values["id"] = cty.StringVal(address)
	} else if id.Type() == cty.String {
		e.catalog.ids[address] = schema.Text(id)
	}
	e.catalog.targetAt(address).decoded[address] = source
	r.value = cty.ObjectVal(values)
	return r
}
