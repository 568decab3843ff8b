package preview

import (
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
)

// movedSteps returns the fewest steps that must have moved to give head's
// order: those outside its longest run of rising positions in base.
func movedSteps(before map[desired.Address]int, head []*desired.Step) map[desired.Address]bool {
	type link struct {
		address  desired.Address
		position int
		previous *link
	}
	// ends[n] ends the rising run of length n+1 that ends lowest.
	var ends []*link
	links := make([]link, 0, len(head))
	for _, s := range head {
		position, kept := before[s.Address]
		if !kept {
			continue
		}
		links = append(links, link{address: s.Address, position: position})
		next := &links[len(links)-1]
		n, _ := slices.BinarySearchFunc(ends, position, func(l *link, p int) int { return l.position - p })
		if n > 0 {
			next.previous = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, nil)
		}
		ends[n] = next
	}
	if len(ends) == len(links) {
		return nil
	}
	moved := map[desired.Address]bool{}
	for _, l := range links {
		moved[l.address] = true
	}
	for l := ends[len(ends)-1]; l != nil; l = l.previous {
		delete(moved, l.address)
	}
	return moved
}

func place(steps []*desired.Step, s *desired.Step) string {
	if i := slices.Index(steps, s); i > 0 {
		return "after " + string(steps[i-1].Address)
	}
	return "first"
}
