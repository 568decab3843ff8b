package state

import "slices"

// BeginAll is Begin for several changes, in one transaction. withdrawFrom takes back the intent
// at an index, and all after it.
func (s *Store) BeginAll(intents []Intent) (withdrawFrom func(index int) error, err error) {
	// Each intent builds on the records that those before it have left.
	draft := s.DryRun()
	var edits []edit
	before := make([][]edit, len(intents))
	for i, intent := range intents {
		own := draft.intentEdits(intent)
		before[i], edits = draft.db.valuesNow(own), append(edits, own...)
		if err := draft.db.commit(own...); err != nil {
			return nil, err
		}
	}
	withdrawFrom = func(index int) error {
		back := slices.Concat(before[index:]...)
		slices.Reverse(back) // so that a record ends with its earliest value
		return s.db.commit(back...)
	}
	return withdrawFrom, s.db.commit(edits...)
}

// valuesNow returns the edits that would take edits back.
func (db *database) valuesNow(edits []edit) []edit {
	now := make([]edit, len(edits))
	for i, e := range edits {
		now[i] = edit{e.key, db.records[e.key]}
	}
	return now
}
