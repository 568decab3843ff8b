package engine

import (
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// grantsOf returns what s declares, if it is a step that lets people in.
func (r *run) grantsOf(s step.Step) []step.Grant {
	if granter, ok := s.(step.Granter); ok {
		return granter.Grants(r.Host)
	}
	return nil
}

// enforced returns the step as it applies to a thing that exists.
func (t *task) enforced() step.Step {
	if t.Lenient != nil {
		return t.Lenient
	}
	return t.Impl
}

// tracksGrants reports whether the run remembers what t grants. It does not for local
// files, since each may declare only a part of an account.
func (r *run) tracksGrants(t *task) bool { return r.Pruning != nil && t.Kind.Revoke != nil }

// declaredAs returns a record with what t now says of its thing. All the steps that claim
// the thing have a say, as in pruning.
func (r *run) declaredAs(record state.Access, t *task) state.Access {
	claimants := r.byTarget[t.target]
	prunable, ok := r.prunable(t)
	if !ok {
		prunable = r.recordOf(claimants[0])
		prunable.Kept = true
		for _, other := range t.notify {
			prunable.Notify = append(prunable.Notify, r.byStep[other].target)
		}
	}
	record.Prunable, record.Scope = prunable, r.scope().Digest
	record.File = claimants[0].Origin[:max(0, strings.LastIndexByte(claimants[0].Origin, ':'))]
	if slices.ContainsFunc(claimants, func(claimant *task) bool { return claimant.LeavesAccess }) {
		return state.Access{Prunable: record.Prunable}
	}
	return record
}

// withGrants returns the record that t's thing is to have once t's grants are in effect.
// What ignore_changes lists is granted only to a thing that the agent creates.
func (r *run) withGrants(t *task, creates bool) state.Access {
	thing := t.footprint.Claims[0]
	record, grants := r.ledger.Access(thing), r.grantsOf(t.enforced())
	if t.Lenient != nil && (creates || len(record.Granted) == 0 && r.ledger.Created(thing)) {
		grants = r.grantsOf(t.Impl)
	}
	record.Granted = append(withoutGrants(record.Granted, grants), grants...)
	return r.declaredAs(record, t)
}

// recordGrants notes the grants of the steps that found them in effect. Those that
// change something store them beforehand.
func (r *run) recordGrants() error {
	var records []state.Access
	for _, t := range r.tasks {
		if r.tracksGrants(t) && t.result == OK {
			records = append(records, r.withGrants(t, false))
		}
	}
	return r.ledger.SaveAccess(r.scope(), records...)
}

// endUndeclared returns a record in which all that t no longer declares is ending, and nothing else.
func (r *run) endUndeclared(record state.Access, t *task) state.Access {
	declared, enforced := r.grantsOf(t.Impl), r.grantsOf(t.enforced())
	all := slices.Concat(record.Granted, record.Ending)
	record.Ending = slices.DeleteFunc(withoutGrants(all, declared), func(grant step.Grant) bool {
		alike := func(other step.Grant) bool { return other.Attribute == grant.Attribute }
		return slices.ContainsFunc(declared, alike) && !slices.ContainsFunc(enforced, alike) // by ignore_changes
	})
	record.Granted, record.Dropped = withoutGrants(all, record.Ending), false
	return r.declaredAs(record, t)
}

func withoutGrants(grants, others []step.Grant) []step.Grant {
	return slices.DeleteFunc(slices.Clone(grants), func(grant step.Grant) bool {
		return slices.ContainsFunc(others, func(other step.Grant) bool {
			return other.Attribute == grant.Attribute && other.Value == grant.Value
		})
	})
}

func hasLogin(grants []step.Grant) bool {
	return slices.ContainsFunc(grants, func(grant step.Grant) bool { return grant.Login })
}
