package config

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// An override is one entry of the Hiera key hpt::overrides.
type override struct {
	syntax.Pos
	// levels has a block for each data file, most general first, so that a
	// host's src drops a role's content as a later config's would.
	levels []*syntax.Block
	bodies []*body
	used   bool
}

func (c *compiler) readOverrides() {
	h := c.mainHierarchy(c.Offline)
	if h.diags != nil {
		return
	}
	deep, _ := hieradata.ParseMerge(cty.StringVal("deep")) // a known name
	found, err := h.Lookup("hpt::overrides", deep)
	if err != nil {
		c.report(hieraFault(err))
		return
	}
	if !found.Found {
		return
	}
	entries, diags := entriesOf(found.Value, posOf(found.Origin()), "hpt::overrides")
	c.report(diags)
	for i, address := range slices.Sorted(maps.Keys(entries)) {
		o := &override{Pos: posOf(found.Origin(address))}
		o.Offset = i
		values, diags := entriesOf(entries[address], o.Pos, "the override of "+address)
		c.report(diags)
		byRank := map[int]*syntax.Block{}
		for j, name := range slices.Sorted(maps.Keys(values)) {
			origin := found.Origin(address, name)
			attribute := &syntax.Attribute{Pos: posOf(origin), Name: name, Value: values[name]}
			attribute.Offset = j
			if name == "count" || name == "for_each" {
				c.report(attribute.Error(fmt.Sprintf("hpt::overrides cannot set %s", name), "Let the step's "+name+" read a Hiera key, and set that."))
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
		c.overrides[desired.Address(address)] = o
	}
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

// overrideParts returns what Hiera sets for address, as parts of n.
func (c *compiler) overrideParts(address desired.Address, n *node) []*part {
	o := c.overrides[address]
	if o == nil {
		return nil
	}
	if !o.used {
		o.used = true
		data := &source{ref: repoRoot(), data: true}
		for _, block := range o.levels {
			block.Labels = []string{n.kind.Name, string(address[len(n.module.prefix)+len(n.kind.Name)+1:])}
			o.bodies = append(o.bodies, c.bind(&body{Block: block, source: data, kind: n.kind}, n.kind.all))
		}
	}
	var parts []*part
	for _, b := range o.bodies {
		parts = append(parts, &part{body: b, module: n.module, node: n})
	}
	return parts
}

func (c *compiler) checkOverrides() {
	for _, address := range slices.Sorted(maps.Keys(c.overrides)) {
		o := c.overrides[address]
		if switchedOff, excused := c.excused.find(string(address)); !o.used && (switchedOff || !excused) {
			c.report(o.Warning(fmt.Sprintf("the override of %s matches no step on this host", address), c.suggestAddress(string(address), "")))
		}
	}
}
