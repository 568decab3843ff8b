package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// peekTries allows for copies that a run's transaction tears.
const peekTries = 5

// Peek is OpenDryRun for a caller that does not hold the lock. It leaves out what a
// run that is under way has only logged.
func (d Dir) Peek() (*Store, error) {
	db, err := d.copyDatabase()
	for try := 1; err != nil && try < peekTries; try++ {
		db, err = d.copyDatabase()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read a copy of %s: %w", d.path(databaseFile), err)
	}
	return &Store{db: db}, d.migrate(db)
}

// copyDatabase reads a copy of the file, since a run keeps the file itself locked.
func (d Dir) copyDatabase() (*database, error) {
	data, err := os.ReadFile(d.path(databaseFile))
	if errors.Is(err, fs.ErrNotExist) {
		return emptyDatabase(), nil
	}
	if err != nil {
		return nil, err
	}
	copied, err := os.CreateTemp("", "hpt-agent-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(copied.Name())
	_, err = copied.Write(data)
	if err := errors.Join(err, copied.Close()); err != nil {
		return nil, err
	}
	db := &database{records: map[string]string{}}
	defer db.close()
	return db, db.load(copied.Name(), true)
}
