package state

import (
	"github.com/hpt-agent/hpt-agent/converge/internal/withhold"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const (
	// lastKnownPrefix and an owner give a lastknown.Memory. It is sealed, since a fact may be a secret.
	lastKnownPrefix = "last-known/"
	// withheldPrefix and an owner give a withhold.Memory.
	withheldPrefix = "withheld/"
)

// LastKnown returns the facts and scope values that the owner's config has read. They are
// text here, since the state knows nothing of Hiera.
func (l Ledger) LastKnown() string {
	return l.store.Key().Unseal(l.db.records[lastKnownPrefix+string(l.owner)])
}

// Withheld returns what decides which of the owner's things are not removed.
func (l Ledger) Withheld() withhold.Memory {
	return decode[withhold.Memory](l.db.records[withheldPrefix+string(l.owner)])
}

// SaveProvenance stores both in one transaction. If they are as they were, nothing is written.
func (l Ledger) SaveProvenance(known string, withheld withhold.Memory) error {
	sealed := ""
	if known != "" {
		sealed = l.store.Key().Seal(known)
	}
	return l.db.commit(edit{lastKnownPrefix + string(l.owner), sealed}, edit{withheldPrefix + string(l.owner), unlessEmpty(encode(withheld))})
}

func (l Ledger) dropProvenance() []edit {
	return []edit{{key: lastKnownPrefix + string(l.owner)}, {key: withheldPrefix + string(l.owner)}, {key: exportsReadPrefix + string(l.owner)}}
}

// Removable returns the things from which a run would take something away, once no step declares them.
func (l Ledger) Removable() (things []step.Thing) {
	for _, record := range l.Prunables() {
		things = append(things, record.Thing)
	}
	for _, record := range l.Accesses() {
		if record.Kept && !record.Dropped { // the others are among the prunables, or past holding
			things = append(things, record.Thing)
		}
	}
	return things
}
