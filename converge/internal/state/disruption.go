package state

import "github.com/hpt-agent/hpt-agent/converge/internal/disruption"

const disruptionKey = "disruption"

// Disruption returns what the host remembers of its leases.
func (s *Store) Disruption() disruption.Memory {
	return decode[disruption.Memory](s.db.records[disruptionKey])
}

// SaveDisruption stores it.
func (s *Store) SaveDisruption(memory disruption.Memory) error {
	return s.db.commit(edit{disruptionKey, unlessEmpty(encode(memory))})
}
