package config

import (
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/graph"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
)

// order returns the linked steps in run order, and reports their cycles.
func order(diags *diag.Collector, enabled []*node) []*desired.Step {
	nodes := make([]graph.Node, len(enabled))
	for i, n := range enabled {
		footprint := n.footprint()
		nodes[i] = graph.Node{Step: n.step, Needs: footprint.Needs}
		if n.kind.MovesUp {
			nodes[i].Provides = footprint.Claims
		}
	}
	steps, cycles := graph.Order(nodes)
	for _, cycle := range cycles {
		var names []string
		for _, i := range slices.Concat(cycle, cycle[:1]) {
			names = append(names, string(enabled[i].address))
		}
		first := enabled[cycle[0]]
		at := first.origin()
		if len(first.links) > 0 && first.links[0].field.Name == "depends_on" {
			at = first.links[0].Pos
		}
		diags.Report(diag.About("cycle", at.Error("steps form a cycle: "+strings.Join(names, " -> "),
			"Each waits for the next, by depends_on or by a reference. Remove one of these, or move a shared value into locals.")))
	}
	return steps
}
