package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
)

// absorbed reports whether n only overrides the instances of its label.
func (c *compiler) absorbed(n *node) bool {
	f := c.families[n.address]
	return f != nil && n.faults == nil && !slices.ContainsFunc(n.parts, func(p *part) bool { return p.rank <= f.rank })
}

func byPosition(a, b *part) int { return cmp.Compare(a.order, b.order) }

// merge returns the parts that decide n, earliest first: its own, those that
// later files give to all instances of its label, and then Hiera's.
func (c *compiler) merge(n *node) []*part {
	if n.merged != nil {
		return n.merged
	}
	slices.SortStableFunc(n.parts, byPosition)
	n.merged = n.parts // for a when that looks at its own step
	parts := slices.Clip(c.withoutTwins(n, n.parts))
	if n.family != nil {
		parts = append(parts, c.withoutTwins(n, c.sharedParts(n))...)
		slices.SortStableFunc(parts[1:], byPosition)
		parts = append(parts, c.overrideParts(n.family.address, n)...)
	}
	if n.fullAddress != "" {
		parts = append(parts, c.overrideParts(n.fullAddress, n)...)
	}
	n.merged = append(parts, c.overrideParts(n.address, n)...)
	return n.merged
}

func (c *compiler) sharedParts(n *node) []*part {
	plain := c.nodes[n.family.address]
	if plain == nil || plain.faults != nil {
		return nil
	}
	var shared []*part
	for _, p := range plain.parts {
		if p.rank > n.family.rank {
			shared = append(shared, &part{body: p.body, module: p.module, file: p.file, rank: p.rank, order: p.order, each: n.each, node: n})
		}
	}
	slices.SortStableFunc(shared, byPosition)
	return shared
}

// withoutTwins keeps one part from each file.
func (c *compiler) withoutTwins(n *node, parts []*part) []*part {
	if len(parts) < 2 {
		return parts
	}
	kept := []*part{parts[0]}
	for _, p := range parts[1:] {
		last := &kept[len(kept)-1]
		if (*last).rank != p.rank {
			kept = append(kept, p)
			continue
		}
		switch first, second := c.when(*last), c.when(p); {
		case first.failed() || second.failed():
			c.report(slices.Concat(first.diags, second.diags))
		case isOff(second) || !first.value.IsKnown() || !second.value.IsKnown():
		case isOff(first):
			*last = p
		case c.identical(*last, p):
		case (*last).body == p.body:
			c.report(about("twice", p.Error(fmt.Sprintf("several instances are called %s", n.address), "Let name or dest use each.key or count.index.")))
		default:
			c.report(about("twice", p.Error(fmt.Sprintf("%s is declared twice in one file", n.address),
				fmt.Sprintf("It is also declared on line %d. Join the two, rename one, or give each a when that excludes the other.", (*last).Line))))
		}
	}
	return kept
}

// when returns the part's own when; null if it has none.
func (c *compiler) when(p *part) result {
	if i := p.index("when"); i >= 0 {
		return c.value(p, i)
	}
	return result{value: cty.NullVal(cty.Bool)}
}

func isOff(when result) bool { return !when.failed() && when.value.RawEquals(cty.False) }

// identical reports whether two parts ask for the same. Their errors are
// reported, and count as no difference.
func (c *compiler) identical(a, b *part) bool {
	first, second := c.valuesOf(a), c.valuesOf(b)
	return first == nil || second == nil || cty.ObjectVal(first).RawEquals(cty.ObjectVal(second))
}

func (c *compiler) valuesOf(p *part) map[string]cty.Value {
	values := map[string]cty.Value{}
	for i, s := range p.settings {
		if slices.Contains([]string{"when", "count", "for_each"}, s.field.Name) {
			continue
		}
		r := c.value(p, i)
		if c.report(r.diags); r.failed() {
			return nil
		}
		if !r.value.IsNull() {
			values[s.field.Name] = r.value
		}
	}
	return values
}

// A choice is the setting that wins for one attribute, with its value.
type choice struct {
	setting
	result
	// part is nil if nothing sets the attribute.
	part *part
}

func (c choice) isSet() bool { return c.part != nil && (c.failed() || !c.value.IsNull()) }

// choose finds the last part that sets field or an alternative of it.
func (c *compiler) choose(n *node, field *schema.Field) choice {
	for position, p := range slices.Backward(c.merge(n)) {
		if i := p.index(field.Name); i >= 0 && (position == 0 || !p.onlyAddresses(field)) {
			return choice{p.settings[i], c.value(p, i), p}
		}
		for _, other := range field.Alternatives {
			if i := p.index(other.Name); i >= 0 && (choice{part: p, result: c.value(p, i)}).isSet() {
				return choice{}
			}
		}
	}
	return choice{}
}

// onlyAddresses reports whether p sets field just to say which step it overrides.
func (p *part) onlyAddresses(field *schema.Field) bool {
	return p.label() == "" && (field.Name == "name" || field.Name == "dest" && p.namingIndex() == p.index("dest"))
}

// losers returns the settings of field, and of its alternatives, that winner overrode.
func (c *compiler) losers(n *node, winner choice) []desired.Setting {
	var lost []desired.Setting
	for _, p := range n.merged[:slices.Index(n.merged, winner.part)] {
		for i, s := range p.settings {
			if s.field == winner.field || slices.Contains(winner.field.Alternatives, s.field) {
				lost = append(lost, desired.Setting{Value: c.value(p, i).value, Origin: s.String()})
			}
		}
	}
	return lost
}
