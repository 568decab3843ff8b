package engine

import (
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/state"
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

// userOf returns the first of the remaining resources that uses o's, or "".
func userOf(o orphan, remaining map[string]state.Prunable) string {
	var users []string
	for address, record := range remaining {
		if slices.Contains(record.Uses, o.record.Address) {
			users = append(users, address)
		}
	}
	if users == nil {
		return ""
	}
	return slices.Min(users)
}

// holdGuards keeps a guard, such as a firewall, while what it protects has left
// the config but stays.
func holdGuards(orphans []orphan, remaining map[string]state.Prunable) {
	for _, guard := range orphans {
		for _, used := range guard.record.Uses {
			held := slices.ContainsFunc(orphans, func(o orphan) bool { return o.record.Address == used && o.result == Held })
			if guard.Kind.Guards && guard.result != Held && (held || remaining[used].Kept) {
				guard.markHeld("it protects " + used + ", which stays")
			}
		}
	}
}
