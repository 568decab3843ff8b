package engine

import (
	"maps"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// dependentsFirst keeps the order of records, but for moving each resource
// behind those that use it. Their positions alone will not do, since they may
// come from different revisions.
func dependentsFirst(records []state.Prunable) []state.Prunable {
	users := map[string][]int{}
	for i, record := range records {
		for _, used := range record.Uses {
			users[used] = append(users[used], i)
		}
	}
	if len(users) == 0 {
		return records
	}
	ordered := make([]state.Prunable, 0, len(records))
	seen := make([]bool, len(records))
	var place func(int)
	place = func(i int) {
		if seen[i] {
			return
		}
		seen[i] = true
		for _, user := range users[records[i].Address] {
			place(user)
		}
		ordered = append(ordered, records[i])
	}
	for i := range records {
		place(i)
	}
	return ordered
}

// remaining returns the records of the resources that have left the config, by address.
func (r *run) remaining() map[string]state.Prunable {
	records := map[string]state.Prunable{}
	for _, record := range r.ledger.Prunables() {
		if kind := r.kindOf(record); kind != nil && kind.Resource && r.byTarget[record.Thing.String()] == nil {
			records[record.Address] = record
		}
	}
	return records
}

// guardsLast moves each guard, such as a firewall, behind the resources that it protects.
func guardsLast(records []state.Prunable, kinds []*step.Kind) []state.Prunable {
	for i := len(records) - 1; i >= 0; i-- {
		guard := records[i]
		for last := len(records) - 1; last > i && isGuard(guard, kinds); last-- {
			if slices.Contains(guard.Uses, records[last].Address) {
				records = slices.Insert(slices.Delete(records, i, i+1), last, guard)
				break
			}
		}
	}
	return records
}

func isGuard(record state.Prunable, kinds []*step.Kind) bool {
	return slices.ContainsFunc(kinds, func(kind *step.Kind) bool { return kind.Name == record.Kind && kind.Guards })
}

// neededByRemaining says which of the remaining resources keeps record's from being
// removed, or returns "".
func (r *run) neededByRemaining(record state.Prunable, remaining map[string]state.Prunable) string {
	for _, address := range slices.Sorted(maps.Keys(remaining)) {
		other := remaining[address]
		if slices.Contains(record.Uses, address) && isGuard(record, r.Kinds) {
			return "it protects " + address + ", which stays"
		}
		if slices.Contains(other.Uses, record.Address) && !isGuard(other, r.Kinds) {
			return address + " still needs it"
		}
	}
	return ""
}

// orphanedResources returns the addresses of the resources that have left the config.
func (r *run) orphanedResources() []string { return slices.Sorted(maps.Keys(r.remaining())) }
