package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

func byPosition(a, b *part) int { return cmp.Compare(a.order, b.order) }

// merge returns the parts that decide n, earliest first: its own, those that
// later files give to all instances of its label, and then Hiera's.
func (e *evaluator) merge(n *node) []*part {
	if n.merged != nil {
		return n.merged
	}
	slices.SortStableFunc(n.parts, byPosition)
	n.merged = n.parts // for a when that looks at its own step
	parts := slices.Clip(e.withoutDuplicates(n, n.parts))
	if n.group != nil {
		parts = append(parts, e.withoutDuplicates(n, e.sharedParts(n))...)
		slices.SortStableFunc(parts[1:], byPosition)
		parts = append(parts, e.overrides.parts(n.group.address, n)...)
	}
	if n.fullAddress != "" {
		parts = append(parts, e.overrides.parts(n.fullAddress, n)...)
	}
	n.merged = append(parts, e.overrides.parts(n.address, n)...)
	return n.merged
}

func (e *evaluator) sharedParts(n *node) []*part {
	plain := e.catalog.nodes[n.group.address]
	if plain == nil || plain.nameErrors != nil {
		return nil
	}
	var shared []*part
	for _, p := range plain.parts {
		if p.rank > n.group.rank {
			shared = append(shared, &part{body: p.body, module: p.module, file: p.file, rank: p.rank, order: p.order, each: n.each, node: n})
		}
	}
	slices.SortStableFunc(shared, byPosition)
	return shared
}

// withoutDuplicates keeps one part from each file.
func (e *evaluator) withoutDuplicates(n *node, parts []*part) []*part {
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
		switch first, second := e.when(*last), e.when(p); {
		case first.failed() || second.failed():
			e.diags.Report(slices.Concat(first.diags, second.diags))
		case isOff(second) || !first.value.IsKnown() || !second.value.IsKnown():
		case isOff(first):
			*last = p
		case identical(e.valuesOf(*last), e.valuesOf(p)):
		case (*last).body == p.body:
			e.diags.Report(diag.About("twice", p.Error(fmt.Sprintf("several instances are called %s", n.address), "Let name or dest use each.key or count.index.")))
		default:
			e.diags.Report(diag.About("twice", p.Error(fmt.Sprintf("%s is declared twice in one file", n.address),
				fmt.Sprintf("It is also declared on line %d. Join the two, rename one, or give each a when that excludes the other.", (*last).Line))))
		}
	}
	return kept
}

// when returns the part's own when; null if it has none.
func (e *evaluator) when(p *part) result {
	if i := p.index("when"); i >= 0 {
		return e.value(p, i)
	}
	return result{value: cty.NullVal(cty.Bool)}
}

func isOff(when result) bool { return !when.failed() && when.value.RawEquals(cty.False) }

func (e *evaluator) valuesOf(p *part) map[string]cty.Value {
	return settingValues(e.diags, p.body, func(i int) result { return e.value(p, i) })
}

// settingValues returns what a block asks for, or nil after reporting an error.
func settingValues(diags *diag.Collector, b *body, read func(setting int) result) map[string]cty.Value {
	values := map[string]cty.Value{}
	for i, s := range b.settings {
		if slices.Contains([]string{"when", "count", "for_each"}, s.field.Name) {
			continue
		}
		r := read(i)
		if diags.Report(r.diags); r.failed() {
			return nil
		}
		if !r.value.IsNull() {
			values[s.field.Name] = doubt.Strip(r.value)
		}
	}
	return values
}

// identical compares two results of settingValues. An error counts as no difference.
func identical(a, b map[string]cty.Value) bool {
	return a == nil || b == nil || cty.ObjectVal(a).RawEquals(cty.ObjectVal(b))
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
func (e *evaluator) choose(n *node, field *schema.Field) choice {
	for position, p := range slices.Backward(e.merge(n)) {
		if i := p.index(field.Name); i >= 0 && (position == 0 || !p.onlyAddresses(field)) {
			return choice{p.settings[i], e.value(p, i), p}
		}
		for _, other := range field.Alternatives {
			if i := p.index(other.Name); i >= 0 && (choice{part: p, result: e.value(p, i)}).isSet() {
				return choice{}
			}
		}
	}
	return choice{}
}

// onlyAddresses reports whether p sets field just to say which step it overrides.
func (p *part) onlyAddresses(field *schema.Field) bool {
	if p.kind.Definition != nil {
		return p.label() == "" && slices.Contains(p.idIndexes(), p.index(field.Name))
	}
	return p.label() == "" && (field.Name == "name" || field.Name == "dest" && p.namingIndex() == p.index("dest"))
}

// overridden returns the settings of field, and of its alternatives, that winner overrode.
func (e *evaluator) overridden(n *node, winner choice) []desired.Setting {
	var lost []desired.Setting
	for _, p := range n.merged[:slices.Index(n.merged, winner.part)] {
		for i, s := range p.settings {
			if s.field == winner.field || slices.Contains(winner.field.Alternatives, s.field) {
				lost = append(lost, desired.Setting{Value: e.value(p, i).value, Origin: s.String()})
			}
		}
	}
	return lost
}
