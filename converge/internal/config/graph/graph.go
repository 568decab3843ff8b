// Package graph puts steps in the order in which they run. It knows what each
// waits for, and nothing of how that was written.
package graph

import (
	"container/heap"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A Node is a step, which waits for those in its DependsOn.
type Node struct {
	Step *desired.Step
	// Provides, if set, moves the step up before the first that Needs one of these things.
	Provides, Needs []step.Thing
}

// Order returns the steps in written order, but for those that must wait or move
// up. Each cycle lists indexes of nodes, of which each waits for the next and the
// last for the first. Steps in a cycle, or behind one, are left out of the order.
func Order(nodes []Node) (order []*desired.Step, cycles [][]int) {
	g := newGraph(nodes)
	preferred := g.moveUp(nodes)
	for _, i := range g.sort(preferred) {
		order = append(order, nodes[i].Step)
	}
	return order, g.cycles(preferred)
}

// A graph knows nodes by their indexes.
type graph struct {
	waitsFor [][]int
	// waiting counts, for each node, those of waitsFor that sort has not placed.
	waiting []int
}

func newGraph(nodes []Node) graph {
	index := make(map[*desired.Step]int, len(nodes))
	for i, n := range nodes {
		index[n.Step] = i
	}
	g := graph{waitsFor: make([][]int, len(nodes)), waiting: make([]int, len(nodes))}
	for i, n := range nodes {
		for _, earlier := range n.Step.DependsOn {
			g.waitsFor[i] = append(g.waitsFor[i], index[earlier])
		}
	}
	return g
}

// moveUp returns the written order, with each provider before the first node that
// needs it. If the provider must itself wait, then so do those that need it.
func (g graph) moveUp(nodes []Node) []int {
	providers := map[step.Thing]int{}
	for i, n := range slices.Backward(nodes) {
		for _, thing := range n.Provides {
			providers[thing] = i
		}
	}
	order, placed := make([]int, 0, len(nodes)), make([]bool, len(nodes))
	place := func(i int) {
		if !placed[i] {
			order, placed[i] = append(order, i), true
		}
	}
	neededBy := make([][]int, len(nodes))
	for i, n := range nodes {
		for _, thing := range n.Needs {
			if provider, ok := providers[thing]; ok && provider != i {
				place(provider)
				neededBy[provider] = append(neededBy[provider], i)
			}
		}
		place(i)
	}
	for provider, dependents := range neededBy {
		if len(dependents) == 0 || len(g.waitsFor[provider]) == 0 {
			continue
		}
		earlier := g.ancestors(provider)
		for _, i := range dependents {
			if !earlier[i] {
				g.waitsFor[i] = append(g.waitsFor[i], provider)
			}
		}
	}
	return order
}

// ancestors returns the nodes that one waits for, however indirectly.
func (g graph) ancestors(of int) map[int]bool {
	found := map[int]bool{}
	for queue := []int{of}; len(queue) > 0; queue = queue[1:] {
		for _, earlier := range g.waitsFor[queue[0]] {
			if !found[earlier] {
				found[earlier] = true
				queue = append(queue, earlier)
			}
		}
	}
	return found
}

// sort is a topological sort that always takes the first node of preferred that is ready.
func (g graph) sort(preferred []int) []int {
	unblocks := make([][]int, len(preferred)) // by node, places in preferred
	var ready minHeap
	for place, i := range preferred {
		for _, earlier := range g.waitsFor[i] {
			unblocks[earlier] = append(unblocks[earlier], place)
		}
		g.waiting[i] = len(g.waitsFor[i])
		if g.waiting[i] == 0 {
			ready = append(ready, place) // ascending, and so a heap
		}
	}
	order := make([]int, 0, len(preferred))
	for len(ready) > 0 {
		next := preferred[ready[0]]
		heap.Pop(&ready)
		order = append(order, next)
		for _, place := range unblocks[next] {
			g.waiting[preferred[place]]--
			if g.waiting[preferred[place]] == 0 {
				heap.Push(&ready, place)
			}
		}
	}
	return order
}

// cycles walks from each node that sort has left waiting, until it meets its own path.
func (g graph) cycles(starts []int) (cycles [][]int) {
	stuck := func(i int) bool { return g.waiting[i] > 0 }
	visited := map[int]bool{}
	for _, i := range starts {
		var path []int
		for ; stuck(i) && !visited[i]; i = g.waitsFor[i][slices.IndexFunc(g.waitsFor[i], stuck)] {
			visited[i] = true
			path = append(path, i)
		}
		if start := slices.Index(path, i); start >= 0 {
			cycles = append(cycles, path[start:])
		}
	}
	return cycles
}

type minHeap []int

func (h minHeap) Len() int           { return len(h) }
func (h minHeap) Less(i, j int) bool { return h[i] < h[j] }
func (h minHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }

func (h *minHeap) Push(item any) {
	if i, ok := item.(int); ok {
		*h = append(*h, i)
	}
}

// Pop returns nothing, because sort reads the least item before it pops it.
func (h *minHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
