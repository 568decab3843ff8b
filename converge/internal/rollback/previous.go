package rollback

import "slices"

// maxPrevious bounds the snapshots that a host keeps only so that it can be pinned to them.
const maxPrevious = 3

// Before returns the last revision that was good before the enforced one.
func (h History) Before(enforced Revision) (Revision, bool) {
	for _, revision := range append([]Revision{h.Good}, h.Previous...) {
		if revision.ID != enforced.ID && revision.ID != "" {
			return revision, true
		}
	}
	return Revision{}, false
}

// previousOf returns Previous as it is once next takes the place of Good.
func (h History) previousOf(next Revision) []Revision {
	previous := filter(append([]Revision{h.Good}, h.Previous...), func(r Revision) bool { return r != next && r != Revision{} })
	return previous[:min(len(previous), maxPrevious)]
}

// previousAfter returns Previous as it is once the host has fallen back to one of them.
func (h History) previousAfter(fallback Revision) []Revision {
	if at := slices.Index(h.Previous, fallback); at >= 0 && at+1 < len(h.Previous) {
		return h.Previous[at+1:]
	}
	return nil
}
