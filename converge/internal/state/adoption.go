package state

import "strconv"

const (
	// adoptionPrefix and an owner say that the steps of its enforced revision have yet to
	// record what they find on the host. The value is the number of tries that are left.
	adoptionPrefix = "adoption/"
	// adoptionTries is finite, so that an adoption that hangs or crashes cannot hold a host.
	adoptionTries = 3
)

func adoptionEdit(owner Owner, tries int) edit {
	if tries <= 0 {
		return edit{key: adoptionPrefix + string(owner)}
	}
	return edit{adoptionPrefix + string(owner), strconv.Itoa(tries)}
}

// BeginAdoption reports whether an adoption is due, and counts the try.
func (l Ledger) BeginAdoption() (due bool, err error) {
	tries, _ := strconv.Atoi(l.db.records[adoptionPrefix+string(l.owner)]) // no record, no tries
	return tries > 0, l.db.commit(adoptionEdit(l.owner, tries-1))
}

// EndAdoption records that none is due any more.
func (l Ledger) EndAdoption() error { return l.db.commit(adoptionEdit(l.owner, 0)) }
