package state

import (
	"slices"
	"strconv"
	"strings"
)

// shelvedPrefix, an owner, the number of a journal and an address give a Change of
// a revision that is on probation.
const shelvedPrefix = "shelved/"

func (l Ledger) shelf(journal int) string {
	return shelvedPrefix + string(l.owner) + "\x00" + strconv.Itoa(journal) + "\x00"
}

// Reopen is SavePosition for a late rollback. In the same transaction, it makes a probation's
// journal and changes the ones to undo.
func (l Ledger) Reopen(position Position, journal int) error {
	history := &position.Rollback
	history.Journal, history.LastJournal = journal, max(history.Journal, history.LastJournal)
	history.Postponed.Paths = nil // they were in the journal that is given up
	return l.savePosition(position, append(l.dropChanges(), l.move(l.shelf(journal), l.changesPrefix())...))
}

// move gives the records with one prefix another.
func (l Ledger) move(from, to string) (edits []edit) {
	for key, record := range l.db.records {
		if rest, ok := strings.CutPrefix(key, from); ok {
			edits = append(edits, edit{key: key}, edit{to + rest, record})
		}
	}
	return edits
}

// staleShelves returns the edits that drop the changes which no probation needs.
func (s *Store) staleShelves(needed []string) (edits []edit) {
	for key := range s.db.records {
		if strings.HasPrefix(key, shelvedPrefix) && !slices.ContainsFunc(needed, func(shelf string) bool { return strings.HasPrefix(key, shelf) }) {
			edits = append(edits, edit{key: key})
		}
	}
	return edits
}
