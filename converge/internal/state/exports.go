package state

import "github.com/hpt-agent/hpt-agent/converge/internal/exports"

const (
	// exportsReadPrefix and an owner give an exports.Memory.
	exportsReadPrefix = "exports-read/"
	// publishedKey holds an exports.Published.
	publishedKey = "exports-published"
)

// ExportsRead returns the last answers of the exports that the owner's config reads.
func (l Ledger) ExportsRead() exports.Memory {
	return decode[exports.Memory](l.db.records[exportsReadPrefix+string(l.owner)])
}

// SaveExportsRead writes nothing if they are as they were.
func (l Ledger) SaveExportsRead(memory exports.Memory) error {
	return l.db.commit(edit{exportsReadPrefix + string(l.owner), unlessEmpty(encode(memory))})
}

// Published returns what the host exports, and what of that it still owes the bucket.
func (s *Store) Published() exports.Published {
	return decode[exports.Published](s.db.records[publishedKey])
}

// SavePublished writes nothing if that is as it was.
func (s *Store) SavePublished(published exports.Published) error {
	return s.db.commit(edit{publishedKey, unlessEmpty(encode(published))})
}
