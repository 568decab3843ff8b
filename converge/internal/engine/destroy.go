package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// ToDestroy returns the records of the resources at some addresses, read as in
// depends_on, and of those that depend on them, in the order of removal. With no
// addresses it returns all. It refuses if any has prevent_destroy.
func ToDestroy(store *state.Store, kinds []*step.Kind, addresses []string) ([]state.Prunable, error) {
	all := slices.DeleteFunc(store.AllPrunables(), func(record state.Prunable) bool {
		return !slices.ContainsFunc(kinds, func(kind *step.Kind) bool { return kind.Name == record.Kind && kind.Resource })
	})
	all = dependentsFirst(all)
	chosen, err := selectRecords(all, addresses)
	if err != nil {
		return nil, err
	}
	for _, record := range slices.Backward(all) {
		chosen[record.Address] = chosen[record.Address] || slices.ContainsFunc(record.Uses, func(used string) bool { return chosen[used] })
	}
	all = slices.DeleteFunc(all, func(record state.Prunable) bool { return !chosen[record.Address] })
	if i := slices.IndexFunc(all, func(record state.Prunable) bool { return record.PreventDestroy }); i >= 0 {
		return nil, fmt.Errorf("cannot destroy %s: %s", all[i].Address, preventedReason)
	}
	return guardsLast(all, kinds), nil
}

func selectRecords(all []state.Prunable, addresses []string) (map[string]bool, error) {
	chosen, known := map[string]bool{}, make([]string, len(all))
	for i, record := range all {
		chosen[record.Address], known[i] = len(addresses) == 0, record.Address
	}
	for _, address := range addresses {
		covered := slices.DeleteFunc(slices.Clone(known), func(other string) bool { return !desired.Covers(address, other) })
		if len(covered) == 0 {
			return nil, fmt.Errorf("cannot destroy %s: this host has no node, or resource of one, at that address. %s",
				address, suggest.Or(address, known, "Without an address, destroy lists them and asks."))
		}
		for _, other := range covered {
			chosen[other] = true
		}
	}
	return chosen, nil
}

// Destroy removes resources from their records, in the given order, and stops at
// the first that fails. Options holds no steps.
func Destroy(ctx context.Context, options Options, records []state.Prunable) Outcome {
	r := newRun(options)
	defer r.Host.InvalidateCache()
	r.passes, r.Host.Destroying = 1, true
	removals := map[step.Thing]orphan{}
	for _, record := range records {
		if o, removable := r.orphanOf(record, r.Store.CreatedByAny(record.Thing)); removable {
			removals[record.Thing], r.pruned = o, append(r.pruned, o.task)
		}
	}
	for _, record := range records {
		if o, removable := removals[record.Thing]; removable {
			r.remove(ctx, o)
			if !o.isDone() {
				r.interruption = cancellation(ctx)
				break
			}
		}
		if err := r.Store.Drop(record.Thing); err != nil {
			return r.outcome(err)
		}
	}
	return r.outcome(nil)
}
