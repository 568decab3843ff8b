package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// substrateBlock declares what a substrate of any type takes.
type substrateBlock struct {
	Alias string `hpt:"alias,required,public" doc:"Name in the substrate's address, substrate.TYPE.ALIAS."`
}

// substrate decodes one. Its value is its address.
func (e *evaluator) substrate(d *definition) result {
	address, bodies := d.module.prefix+d.key, d.module.substrates[d.key]
	if bodies == nil {
		bodies = []*body{d.body} // the default of its type
	}
	decoded := e.kinds.substrates[d.body.Labels[0]].New()
	_, r := e.decodeTarget(d.module, bodies, nil, address, schema.Of(decoded), decoded)
	if !r.failed() {
		r.value, e.catalog.targets[address].decoded = cty.StringVal(address), map[string]step.Identified{address: decoded}
	}
	return r
}

// substratesCalled returns the addresses of m's substrates that have name as
// their type, their alias or both.
func (m *module) substratesCalled(name string) []string {
	var found []string
	for _, key := range slices.Sorted(maps.Keys(m.substrates)) {
		if strings.HasPrefix(key, "substrate."+name+".") || strings.HasSuffix(key, "."+name) {
			found = append(found, m.prefix+key)
		}
	}
	return found
}

// resolveSubstrate resolves substrate.TYPE.ALIAS, in a module or in one that calls it.
func (e *evaluator) resolveSubstrate(m *module, ref eval.Reference) (result, int) {
	if len(ref.Keys) < 2 {
		return failure(diag.About("name", ref.At.Error("the substrate has no alias", "Write substrate.TYPE.ALIAS."))), 0
	}
	name := ref.Keys[0].Text + "." + ref.Keys[1].Text
	for m.substrates["substrate."+name] == nil && m.caller() != nil {
		m = m.caller()
	}
	return e.definition(m, "substrate.", name, ref.At), 2
}
