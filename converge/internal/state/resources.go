package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// AllPrunables returns one record for each thing of any owner, the last
// declared first. Where several have a thing, it has the protections and the
// dependencies of them all.
func (s *Store) AllPrunables() []Prunable {
	byThing := map[step.Thing]Prunable{}
	for _, key := range slices.Sorted(maps.Keys(s.db.records)) {
		if !strings.HasPrefix(key, prunablePrefix) {
			continue
		}
		record := decode[Prunable](s.db.records[key])
		other := byThing[record.Thing]
		record.PreventDestroy = record.PreventDestroy || other.PreventDestroy
		record.Sensitive = record.Sensitive || other.Sensitive
		record.Uses = append(record.Uses, other.Uses...)
		byThing[record.Thing] = record
	}
	return slices.SortedFunc(maps.Values(byThing), func(a, b Prunable) int {
		return cmp.Or(cmp.Compare(b.Position, a.Position), cmp.Compare(b.Address, a.Address))
	})
}

// CreatedByAny reports whether the agent created thing, for whichever owner.
func (s *Store) CreatedByAny(thing step.Thing) bool {
	return s.db.records[createdPrefix+thing.String()] != ""
}

// Drop forgets, for every owner, a thing that has been destroyed.
func (s *Store) Drop(thing step.Thing) error {
	edits := []edit{{key: createdPrefix + thing.String()}, {key: notificationPrefix + thing.String()}}
	for key := range s.db.records {
		if strings.HasPrefix(key, prunablePrefix) && strings.HasSuffix(key, "\x00"+thing.String()) {
			edits = append(edits, edit{key: key})
		}
	}
	return s.db.commit(edits...)
}
