package state

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// accessPrefix, an owner and a thing give an Access.
const accessPrefix = "access/"

// An Access is what a step has granted, with all that is needed to take it back.
type Access struct {
	// Prunable describes the step as pruning does. It is Kept unless the step said prune = true.
	Prunable
	// File is the config that declared the step.
	File    string       `json:"file,omitempty"`
	Granted []step.Grant `json:"granted,omitempty"`
	// Ending holds the grants that a revision has stopped declaring, until they are
	// revoked. Dropped says that it left out the whole step. A rollback cancels neither.
	Ending  []step.Grant `json:"ending,omitempty"`
	Dropped bool         `json:"dropped,omitempty"`
}

// IsOwed reports whether there is something to revoke.
func (a Access) IsOwed() bool { return a.Dropped || len(a.Ending) > 0 }

func (l Ledger) accessKeys() string { return accessPrefix + string(l.owner) + "\x00" }

// Access returns the record of a thing, which is empty if there is none.
func (l Ledger) Access(thing step.Thing) Access {
	return decode[Access](l.db.records[l.accessKeys()+thing.String()])
}

// Accesses returns all the records, the last declared first.
func (l Ledger) Accesses() []Access {
	var all []Access
	prefix := l.accessKeys()
	for key, record := range l.db.records {
		if strings.HasPrefix(key, prefix) {
			all = append(all, decode[Access](record))
		}
	}
	slices.SortFunc(all, func(a, b Access) int {
		return cmp.Or(cmp.Compare(b.Position, a.Position), cmp.Compare(b.Thing.String(), a.Thing.String()))
	})
	return all
}

// SaveAccess stores records, and drops those that leave nothing to revoke, now or later.
// scope is the run's, which records may refer to.
func (l Ledger) SaveAccess(scope Scope, records ...Access) error {
	return l.db.commit(l.accessEdits(scope, records...)...)
}

func (l Ledger) accessEdits(scope Scope, records ...Access) []edit {
	var edits []edit
	for _, record := range records {
		e := edit{key: l.accessKeys() + record.Thing.String()}
		if record.IsOwed() || len(record.Granted) > 0 || !record.Kept {
			e.value = encode(record)
			if record.Scope == scope.Digest && l.Scope(scope.Digest) == "" {
				edits = append(edits, edit{scopePrefix + scope.Digest, scope.Text})
			}
		}
		if e.value != l.db.records[e.key] {
			edits = append(edits, e)
		}
	}
	return edits
}
