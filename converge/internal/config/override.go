package config

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// An overrideSet is the Hiera key hpt::overrides.
type overrideSet struct {
	diags     *diag.Collector
	binder    *binder
	byAddress map[desired.Address]*override
}

// An override is one entry of the Hiera key hpt::overrides.
type override struct {
	syntax.Pos
	// levels has a block for each data file, most general first, so that a
	// host's src drops a role's content as a later config's would.
	levels []*syntax.Block
	bodies []*body
	used   bool
	// misread is reported only if a step has the address.
	misread hcl.Diagnostics
}

func (set *overrideSet) read(h *hierarchy) {
	if h.diags != nil {
		return
	}
	found, diags := h.find("hpt::overrides", cty.StringVal("deep"))
	if set.diags.Report(diags); !found.Found {
		return
	}
	all, misread := openOverride(found.Marked)
	entries, diags := entriesOf(all, posOf(found.Origin()), "hpt::overrides")
	set.diags.Report(append(misread, diags...))
	for i, address := range slices.Sorted(maps.Keys(entries)) {
		o := &override{Pos: posOf(found.Origin(address))}
		o.Offset = i
		var entry cty.Value
		entry, o.misread = openOverride(entries[address])
		values, diags := entriesOf(entry, o.Pos, "the override of "+address)
		set.diags.Report(diags)
		byRank := map[int]*syntax.Block{}
		for j, name := range slices.Sorted(maps.Keys(values)) {
			origin := found.Origin(address, name)
			attribute := &syntax.Attribute{Pos: posOf(origin), Name: name, Value: values[name]}
			attribute.Offset = j
			if name == "count" || name == "for_each" {
				set.diags.Report(attribute.Error(fmt.Sprintf("hpt::overrides cannot set %s", name), "Let the step's "+name+" read a Hiera key, and set that."))
				continue
			}
			if byRank[origin.Rank] == nil {
				byRank[origin.Rank] = &syntax.Block{Pos: o.Pos, Type: "resource", Labels: []string{"", address}}
			}
			byRank[origin.Rank].Attributes = append(byRank[origin.Rank].Attributes, attribute)
		}
		for _, rank := range slices.Backward(slices.Sorted(maps.Keys(byRank))) {
			o.levels = append(o.levels, byRank[rank])
		}
		set.byAddress[desired.Address(address)] = o
	}
}

// openOverride takes the doubts off a hash of overrides, which may be null.
func openOverride(value cty.Value) (cty.Value, hcl.Diagnostics) {
	plain, _ := doubt.Split(value)
	if _, refusal := doubt.Open(value); refusal != nil && !refusal.Null {
		return plain, eval.Refuse(refusal, syntax.Pos{})
	}
	return plain, nil
}

func entriesOf(value cty.Value, at syntax.Pos, what string) (map[string]cty.Value, hcl.Diagnostics) {
	const advice = "hpt::overrides maps the address of each step to a map of its attributes."
	switch {
	case value.IsMarked():
		return nil, at.Error(what+" cannot be a secret as a whole", "Encrypt single attributes.")
	case value.IsNull():
		return nil, nil
	case !schema.IsMap(value):
		return nil, at.Error(fmt.Sprintf("%s must be a map, but is %s", what, schema.Describe(value)), advice)
	}
	return value.AsValueMap(), nil
}

// parts returns what Hiera sets for address, as parts of n.
func (set *overrideSet) parts(address desired.Address, n *node) []*part {
	o := set.byAddress[address]
	if o == nil {
		return nil
	}
	if !o.used {
		o.used = true
		set.diags.Report(o.misread)
		data := &source{ref: repoRoot(), data: true}
		for _, block := range o.levels {
			block.Labels = []string{n.kind.Name, string(address[len(n.module.prefix)+len(n.kind.Name)+1:])}
			b := set.binder.bind(&body{Block: block, source: data, kind: n.kind}, n.kind.all)
			for _, s := range b.settings {
				s.allowUnset()
			}
			o.bodies = append(o.bodies, b)
		}
	}
	var parts []*part
	for _, b := range o.bodies {
		parts = append(parts, &part{body: b, module: n.module, node: n})
	}
	return parts
}

func (set *overrideSet) checkUsed(declared *catalog) {
	for _, address := range slices.Sorted(maps.Keys(set.byAddress)) {
		o := set.byAddress[address]
		if switchedOff, suppressed := set.diags.Suppressed(string(address)); !o.used && (switchedOff || !suppressed) {
			set.diags.Report(o.Warning(fmt.Sprintf("the override of %s matches no step on this host", address), declared.suggestAddress(string(address), "")))
		}
	}
}
