package engine

import (
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// tracks reports whether the run keeps a record of t's thing, if it is to have
// one. Of local files only the resources are recorded, for destroy.
func (r *run) tracks(t *task) bool {
	return len(t.footprint.Claims) > 0 && (r.Pruning != nil || t.Kind.Resource && r.Owner == state.Applied)
}

// scope is empty for local files.
func (r *run) scope() state.Scope {
	if r.Pruning == nil {
		return state.Scope{}
	}
	return r.Pruning.Scope
}

// prunable returns the record that t's thing is to have, if any. All the steps
// that claim the thing have a say in it, and each of them gives the same record.
func (r *run) prunable(t *task) (state.Prunable, bool) {
	claimants := r.byTarget[t.target]
	if len(claimants) == 0 || !r.tracks(t) || !t.Kind.Resource && slices.ContainsFunc(claimants, func(claimant *task) bool { return !claimant.Prune }) {
		return state.Prunable{}, false
	}
	record := r.recordOf(claimants[0])
	for _, claimant := range claimants {
		record.PreventDestroy = record.PreventDestroy || claimant.PreventDestroy
		record.Sensitive = record.Sensitive || claimant.Sensitive
	}
	for _, other := range t.notify {
		record.Notify = append(record.Notify, r.byStep[other].target)
	}
	return record, true
}

func (r *run) recordOf(t *task) state.Prunable {
	record := state.Prunable{
		Thing: t.footprint.Claims[0], Kind: t.Kind.Name, Address: string(t.Address), Position: t.position,
		PreventDestroy: t.PreventDestroy, Sensitive: t.Sensitive, Kept: !t.Prune, Disruptive: r.isDisruptive(t),
	}
	if noter, ok := t.Impl.(step.Noter); ok {
		record.Note = noter.Note(r.Host)
	}
	for _, needed := range t.DependsOn {
		if t.Kind.Resource && needed.Kind.Resource {
			record.Uses = append(record.Uses, string(needed.Address))
		}
	}
	return record
}

// storeProtections comes before anything else, so that prune = false and
// prevent_destroy hold even if this run gets no further.
func (r *run) storeProtections() error {
	if !slices.ContainsFunc(r.tasks, r.tracks) {
		return nil
	}
	stored := map[step.Thing]bool{}
	var resources []state.Prunable
	for _, record := range r.ledger.Prunables() {
		declaring := r.byTarget[record.Thing.String()]
		if len(declaring) == 0 || !declaring[0].Kind.Resource {
			stored[record.Thing] = true
			continue
		}
		// The rest of the record tells of the resource as it is, until that changes.
		// So prevent_destroy can be lifted from one that no longer converges.
		record.PreventDestroy, record.Kept = declaring[0].PreventDestroy, !declaring[0].Prune
		resources = append(resources, record)
	}
	if err := r.ledger.Update(r.scope(), resources, nil); err != nil {
		return err
	}
	return r.storePrunables(func(t *task) bool { return stored[t.footprint.Claims[0]] && (!t.Prune || t.PreventDestroy) })
}

// recordPrunes notes the things of the steps that converged.
func (r *run) recordPrunes() error {
	return r.storePrunables(func(t *task) bool { return (t.Prune || t.Kind.Resource) && (t.result == OK || t.applied) })
}

func (r *run) storePrunables(chosen func(*task) bool) error {
	var keep []state.Prunable
	var drop []step.Thing
	for _, t := range r.tasks {
		if !r.tracks(t) || !chosen(t) {
			continue
		}
		if record, ok := r.prunable(t); ok {
			keep = append(keep, record)
		} else {
			drop = append(drop, t.footprint.Claims[0])
		}
	}
	return r.ledger.Update(r.scope(), keep, drop)
}
