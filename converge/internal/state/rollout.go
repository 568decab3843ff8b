package state

import (
	"errors"
	"io/fs"
	"os"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
)

const (
	// rolloutKey holds the host's memory of its rollout as it was when its place last changed.
	rolloutKey = "rollout"
	// latestRolloutFile holds that memory with its clocks, which move in every run of a
	// soak. It is not synced: without it, the host only soaks longer and reports again.
	latestRolloutFile = "ring.json"
)

// Rollout returns the host's place in its ring.
func (s *Store) Rollout() rollout.Memory { return decode[rollout.Memory](s.latestRollout) }

// SaveRollout stores it. It makes a transaction only if the host's place has changed.
func (s *Store) SaveRollout(memory rollout.Memory) error {
	if err := s.db.commit(s.rolloutEdits(memory)...); err != nil {
		return err
	}
	return s.keepLatestRollout(memory)
}

func (s *Store) rolloutEdits(memory rollout.Memory) []edit {
	record := unlessEmpty(encode(memory))
	if record != "" && memory.SamePlace(decode[rollout.Memory](s.db.records[rolloutKey])) {
		return nil
	}
	return []edit{{rolloutKey, record}}
}

func (s *Store) keepLatestRollout(memory rollout.Memory) (err error) {
	record := unlessEmpty(encode(memory))
	switch {
	case record == s.latestRollout || s.dir == "":
	case record == "":
		err = s.dir.removeLatestRollout()
	default:
		err = s.dir.replace(latestRolloutFile, []byte(record))
	}
	if err == nil {
		s.latestRollout = record
	}
	return err
}

func (d Dir) removeLatestRollout() error {
	if err := os.Remove(d.path(latestRolloutFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// readLatestRollout returns the file's memory if it agrees with the database's on the
// host's place, or if there is no database to ask.
func (d Dir) readLatestRollout(db *database) string {
	var latest rollout.Memory
	_ = d.readDisposable(latestRolloutFile, &latest) // a damaged one counts as none
	record := unlessEmpty(encode(latest))
	if db == nil || record != "" && latest.SamePlace(decode[rollout.Memory](db.records[rolloutKey])) {
		return record
	}
	return db.records[rolloutKey]
}
