package rollout

import (
	"cmp"
	"time"
)

// A Caption is what people know a commit by. It is only for showing.
type Caption struct {
	Subject string `json:"subject"`
	Author  string `json:"author"`
	// Time is when it was committed.
	Time time.Time `json:"time,omitzero"`
}

// Captions are by revision. One from a bucket or a folder has none.
type Captions map[string]Caption

// captionsOf takes for each revision what most hosts say of it, so that one host
// cannot rename a commit for all.
func captionsOf(members []Member) Captions {
	type claim struct {
		revision, subject, author string
		time                      int64
	}
	captions, votes, most := Captions{}, map[claim]int{}, map[string]int{}
	for _, m := range members {
		for revision, caption := range m.Commits {
			key := claim{revision, caption.Subject, caption.Author, caption.Time.Unix()}
			if votes[key]++; votes[key] > most[revision] {
				captions[revision], most[revision] = caption, votes[key]
			}
		}
	}
	return captions
}

// newestOf returns the newest revision that a host runs, has tried or waits for. Descent
// decides. Where the reports do not show it, the time of the commit does, and then that
// of the first deployment.
func newestOf(members []Member, captions Captions) (newest string) {
	named, older, firstDeployed := map[string]bool{}, map[string]bool{}, map[string]time.Time{}
	// Hosts on one revision repeat its ancestors, and the longest list has them all.
	listed := map[string]int{}
	add := func(revision string, ancestors []string) {
		named[revision] = true
		if len(ancestors) > listed[revision] {
			listed[revision] = len(ancestors)
			for _, ancestor := range ancestors {
				older[ancestor] = true
			}
		}
	}
	for _, m := range members {
		if m.Silent {
			continue
		}
		add(m.Revision, m.Ancestors)
		if m.Rejected != nil {
			add(m.Rejected.Revision, m.Rejected.Ancestors)
		}
		if m.Held != nil {
			add(m.Held.Revision, nil)
		}
		if m.Rejected != nil || m.Held != nil && m.Held.Revision != "" && m.Held.Revision != m.Revision {
			older[short(m.Revision)] = true
		}
		if first, known := firstDeployed[m.Revision]; m.Deployed != nil && (!known || m.Deployed.Time.Before(first)) {
			firstDeployed[m.Revision] = m.Deployed.Time
		}
	}
	delete(named, "")
	isNewer := func(a, b string) bool {
		if older[short(a)] != older[short(b)] {
			return older[short(b)]
		}
		return cmp.Or(captions[a].Time.Compare(captions[b].Time), firstDeployed[a].Compare(firstDeployed[b]), cmp.Compare(a, b)) > 0
	}
	for revision := range named {
		if newest == "" || isNewer(revision, newest) {
			newest = revision
		}
	}
	return newest
}
