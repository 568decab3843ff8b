package rollout

import "slices"

// A Revert is a commit, and a later one that undoes it. Both are abbreviated.
type Revert struct {
	Revision string `json:"revision"`
	By       string `json:"by"`
}

// withReverts adds the trees and reverts to a lineage that ancestorsOf has made from
// the same history and known.
func (l Lineage) withReverts(history []Commit, known Lineage) Lineage {
	at := slices.IndexFunc(history, func(c Commit) bool { return c.Revision == l.Revision })
	if at < 0 {
		return l
	}
	commits := history[at:min(len(history), at+1+maxAncestors)]
	trees := make([]string, len(commits))
	for i, commit := range commits {
		trees[i] = short(commit.Tree)
	}
	if history[len(history)-1].Revision == known.Revision {
		trees, l.Reverts = append(trees, known.Trees...), slices.Clone(known.Reverts)
	}
	trees = trees[:min(len(trees), 1+len(l.Ancestors))]
	add := func(revert Revert) {
		if !slices.Contains(l.Reverts, revert) {
			l.Reverts = append(l.Reverts, revert)
		}
	}
	for i, commit := range commits {
		for _, named := range commit.Reverts {
			add(Revert{short(named), short(commit.Revision)})
		}
		// A commit that restores the files of an earlier one undoes all in between.
		if between := slices.Index(trees[i+1:], trees[i]); between > 0 && trees[i] != "" {
			for _, undone := range l.Ancestors[i : i+between] {
				add(Revert{undone, short(commit.Revision)})
			}
		}
	}
	l.Trees = trees[1:]
	l.Reverts = slices.DeleteFunc(l.Reverts, func(r Revert) bool { return !slices.Contains(l.Ancestors, r.Revision) })
	l.Reverts = l.Reverts[max(0, len(l.Reverts)-maxAncestors):]
	return l
}

// revertedBy returns a commit that undoes revision and has not been undone in turn, or "".
func revertedBy(members []Member, revision string) string {
	var reverts []Revert
	seen := map[Revert]bool{}
	for _, m := range members {
		for _, revert := range m.Reverts {
			if !seen[revert] && !m.Silent {
				seen[revert], reverts = true, append(reverts, revert)
			}
		}
	}
	answers := map[string]string{}
	var undoer func(revision string) string
	undoer = func(revision string) string {
		if answer, asked := answers[revision]; asked {
			return answer
		}
		answers[revision] = "" // reports that make a cycle must not keep this going
		for _, revert := range reverts {
			if same(revert.Revision, revision) && undoer(revert.By) == "" {
				answers[revision] = revert.By
				break
			}
		}
		return answers[revision]
	}
	return undoer(revision)
}
