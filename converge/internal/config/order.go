package config

import (
	"container/heap"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// order returns the steps in written order, but for those that must wait.
func (c *compiler) order(enabled []*node) []*desired.Step {
	if c.halted() {
		return nil
	}
	wanted := moveUp(enabled)
	place := make(map[*node]int, len(wanted))
	for i, n := range wanted {
		place[n] = i
	}
	waitsFor, unblocks := make([]int, len(wanted)), make([][]int, len(wanted))
	var ready places
	for i, n := range wanted {
		for _, earlier := range n.after {
			unblocks[place[earlier]] = append(unblocks[place[earlier]], i)
		}
		if waitsFor[i] = len(n.after); waitsFor[i] == 0 {
			ready = append(ready, i) // ascending, and so a heap
		}
	}
	steps := make([]*desired.Step, 0, len(wanted))
	for len(ready) > 0 {
		next := ready[0]
		heap.Pop(&ready)
		steps = append(steps, wanted[next].step)
		for _, i := range unblocks[next] {
			if waitsFor[i]--; waitsFor[i] == 0 {
				heap.Push(&ready, i)
			}
		}
	}
	if len(steps) < len(wanted) {
		c.reportCycles(wanted, func(n *node) bool { return waitsFor[place[n]] > 0 })
	}
	return steps
}

// moveUp places each step of a kind that moves up before the first that needs it.
// If it must itself wait, then so do those that need it.
func moveUp(enabled []*node) []*node {
	movers := map[step.Thing]*node{}
	for _, n := range slices.Backward(enabled) {
		if n.kind.MovesUp {
			for _, thing := range n.claims() {
				movers[thing] = n
			}
		}
	}
	if len(movers) == 0 {
		return enabled
	}
	wanted := make([]*node, 0, len(enabled))
	needers := map[*node][]*node{}
	for _, n := range enabled {
		for _, thing := range n.needs() {
			if mover := movers[thing]; mover != nil && mover != n {
				wanted = append(wanted, mover)
				needers[mover] = append(needers[mover], n)
			}
		}
		wanted = append(wanted, n)
	}
	for _, mover := range enabled {
		if len(mover.after) > 0 && len(needers[mover]) > 0 {
			earlier := mover.ancestors()
			for _, n := range needers[mover] {
				if !earlier[n] {
					n.after = append(n.after, mover)
				}
			}
		}
	}
	return distinct(wanted)
}

// ancestors returns the steps that n waits for, however indirectly.
func (n *node) ancestors() map[*node]bool {
	found := map[*node]bool{}
	for queue := []*node{n}; len(queue) > 0; queue = queue[1:] {
		for _, earlier := range queue[0].after {
			if !found[earlier] {
				found[earlier] = true
				queue = append(queue, earlier)
			}
		}
	}
	return found
}

func (c *compiler) reportCycles(nodes []*node, stuck func(*node) bool) {
	visited := map[*node]bool{}
	for _, n := range nodes {
		var path []*node
		for ; stuck(n) && !visited[n]; n = n.after[slices.IndexFunc(n.after, stuck)] {
			visited[n] = true
			path = append(path, n)
		}
		start := slices.Index(path, n)
		if start < 0 {
			continue
		}
		var names []string
		for _, member := range append(path[start:], n) {
			names = append(names, string(member.address))
		}
		at := n.origin()
		if len(n.links) > 0 && n.links[0].field.Name == "depends_on" {
			at = n.links[0].Pos
		}
		c.report(about("cycle", at.Error("steps form a cycle: "+strings.Join(names, " -> "),
			"Each waits for the next, by depends_on or by a reference. Remove one of these, or move a shared value into locals.")))
	}
}

// places is a heap of the steps that are ready, by their written place.
type places []int

func (p places) Len() int           { return len(p) }
func (p places) Less(i, j int) bool { return p[i] < p[j] }
func (p places) Swap(i, j int)      { p[i], p[j] = p[j], p[i] }

func (p *places) Push(place any) {
	if i, ok := place.(int); ok {
		*p = append(*p, i)
	}
}

// Pop returns nothing, because callers read the least place before they pop it.
func (p *places) Pop() any {
	*p = (*p)[:len(*p)-1]
	return nil
}
