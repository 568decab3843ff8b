package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// footprint is empty for a step that is not valid.
func (n *node) footprint() step.Footprint {
	if !n.valid {
		return step.Footprint{}
	}
	return step.FootprintOf(n.step.Impl)
}

// checkClaims refuses two steps that manage one thing, unless they ask for the same.
func checkClaims(diags *diag.Collector, enabled []*node) {
	claimed := make(map[step.Thing]*node, len(enabled))
	for _, n := range enabled {
		for _, thing := range n.footprint().Claims {
			first := claimed[thing]
			if first == nil {
				claimed[thing] = n
			} else if differs := difference(first, n); differs != "" {
				advice := "Remove one, or give both one name so that a later file overrides the earlier."
				if first.kind != n.kind {
					advice = "Remove one, and set on the other what it lacks, such as an owner or a state."
				}
				diags.Report(diag.About("claim", n.origin().Error(fmt.Sprintf("%s and %s both manage the %s", first.address, n.address, thing),
					fmt.Sprintf("They differ in %s; the first is at %s. %s", differs, first.origin(), advice))))
			}
		}
	}
}

// checkEdits refuses a step that edits what another fills: each would undo the other.
func checkEdits(diags *diag.Collector, enabled []*node) {
	editors := map[step.Thing][]*node{}
	for _, n := range enabled {
		for _, thing := range n.footprint().Edits {
			editors[thing] = append(editors[thing], n)
		}
	}
	for _, n := range enabled {
		if !n.valid || len(editors) == 0 {
			continue
		}
		for _, thing := range step.FootprintOf(cmp.Or(n.step.Lenient, n.step.Impl)).Fills {
			for _, editor := range editors[thing] {
				if editor != n {
					diags.Report(diag.About("edit", editor.origin().Error(fmt.Sprintf("%s edits the %s, whose whole content %s sets", editor.address, thing, n.address),
						fmt.Sprintf("Make the change in that step, at %s.", n.origin()))))
				}
			}
		}
	}
}

// difference names the first thing in which two steps differ, their names aside.
func difference(a, b *node) string {
	if a.kind != b.kind {
		return "kind"
	}
	fields := a.kind.own.Fields
	i := slices.IndexFunc(fields, func(field *schema.Field) bool {
		return (field.Name != "name" || field.Defined) && !field.Equal(a.step.Impl, b.step.Impl)
	})
	if i < 0 {
		return ""
	}
	return fields[i].Name
}
