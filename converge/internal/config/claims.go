package config

import (
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

func (n *node) claims() []step.Thing {
	if claimer, ok := n.step.Impl.(step.Claimer); ok && n.sound {
		return claimer.Claims()
	}
	return nil
}

func (n *node) needs() []step.Thing {
	if needer, ok := n.step.Impl.(step.Needer); ok && n.sound {
		return needer.Needs()
	}
	return nil
}

// checkClaims refuses two steps that manage one thing, unless they ask for the same.
func (c *compiler) checkClaims(enabled []*node) {
	claimed := make(map[step.Thing]*node, len(enabled))
	for _, n := range enabled {
		for _, thing := range n.claims() {
			first := claimed[thing]
			if first == nil {
				claimed[thing] = n
			} else if differs := difference(first, n); differs != "" {
				c.report(about("claim", n.origin().Error(fmt.Sprintf("%s and %s both manage the %s", first.address, n.address, thing),
					fmt.Sprintf("They differ in %s; the first is at %s. Remove one, or give both one name so that a later file overrides the earlier.", differs, first.origin()))))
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
		return field.Name != "name" && !field.Equal(a.step.Impl, b.step.Impl)
	})
	if i < 0 {
		return ""
	}
	return fields[i].Name
}
