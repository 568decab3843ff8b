package state

// convergedPrefix and an owner give Definitions.
const convergedPrefix = "converged/"

// Definitions has, by address, a digest of the definition with which each step last converged.
type Definitions map[string]string

// KnowsDefinitions reports whether any are stored, without the cost of reading them.
func (l Ledger) KnowsDefinitions() bool { return l.db.records[convergedPrefix+string(l.owner)] != "" }

// Definitions returns the owner's, which are never nil.
func (l Ledger) Definitions() Definitions {
	if known := decode[Definitions](l.db.records[convergedPrefix+string(l.owner)]); known != nil {
		return known
	}
	return Definitions{}
}

// SaveDefinitions does not sync: a step that is not known to have converged only waits behind a failure.
func (l Ledger) SaveDefinitions(known Definitions) error {
	return l.db.append(edit{convergedPrefix + string(l.owner), encode(known)})
}
