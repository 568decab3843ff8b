package rollout

import "slices"

// A revision that restores the files of one which a host has passed needs no new soak on
// that host. It still has to run well there before the next ring gets it.

// rememberPass keeps as many revisions as keep their marks.
func (m *Memory) rememberPass(revision string) {
	if !slices.Contains(m.Passed, revision) {
		m.Passed = append([]string{revision}, m.Passed[:min(len(m.Passed), keptPassed-1)]...)
	}
}

// distrust takes back what an earlier pass said of a revision that has now failed.
func (m *Memory) distrust(revision string) {
	if m.Taken.Revision == revision && m.Taken.Restores {
		m.Taken.Restores, m.Passed = false, nil
		m.Soak.Skip = m.Soak.Skip && (m.Soak.Revision != revision || m.Taken.Now)
	}
	if slices.Contains(m.Passed, revision) {
		m.Passed = slices.DeleteFunc(slices.Clone(m.Passed), func(passed string) bool { return passed == revision })
	}
}

// twins returns the revisions that are known to have the files of c, with c among them.
// Some are abbreviated.
func (m *Memory) twins(c Commit, history []Commit) []string {
	twins := []string{c.Revision}
	if c.Tree == "" {
		return twins
	}
	for _, other := range history {
		if other.Tree == c.Tree {
			twins = append(twins, other.Revision)
		}
	}
	for i, tree := range m.Runs.Trees[:min(len(m.Runs.Trees), len(m.Runs.Ancestors))] {
		if tree == short(c.Tree) {
			twins = append(twins, m.Runs.Ancestors[i])
		}
	}
	return twins
}

func includesRevision(revisions []string, revision string) bool {
	return slices.ContainsFunc(revisions, func(other string) bool { return same(other, revision) })
}

func (m *Memory) passedAny(revisions []string) bool {
	return slices.ContainsFunc(m.Passed, func(passed string) bool { return includesRevision(revisions, passed) })
}

// restores reports whether the host has passed the files of c, and no peer has failed them.
func (m *Memory) restores(c Commit, history []Commit, peers Marks) bool {
	twins := m.twins(c, history)
	if !m.passedAny(twins) {
		return false
	}
	for revision, tally := range peers {
		if len(tally.Failed) > 0 && includesRevision(twins, revision) {
			return false
		}
	}
	return true
}

// soakIsMoot reports whether a newer revision goes back from the one that the host soaks
// to files that it has passed.
func (m *Memory) soakIsMoot(q Question) bool {
	if len(m.Passed) == 0 {
		return false
	}
	history, pending, placed := m.pending(q)
	if !placed {
		pending = pending[:1]
	}
	return slices.ContainsFunc(pending, func(c candidate) bool {
		twins := m.twins(c.Commit, history)
		return c.revertedBy == "" && m.passedAny(twins) && !includesRevision(twins, q.Running)
	})
}
