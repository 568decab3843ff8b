package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

const (
	enforcedFile = "enforced.json"
	// maxEnforced bounds the snapshots kept for sources tried by hand.
	maxEnforced = 4
)

// A Declarer says whose config a run enforces: Configured, Applied, or the URL
// of another source.
type Declarer string

// The declarers that are not a URL.
const (
	Configured Declarer = "config"
	Applied    Declarer = "apply"
)

// Enforced is the last revision of a source that compiled on this host.
type Enforced struct {
	Declarer Declarer `json:"declarer"`
	Source   string   `json:"source"`
	Revision string   `json:"revision"`
	Path     string   `json:"path"`
}

// Enforced returns one record for each declarer, the last one changed first.
// It needs no lock.
func (d Dir) Enforced() ([]Enforced, error) {
	if _, err := d.checkFormat(); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(d.path(enforcedFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var records []Enforced
	if err == nil {
		err = json.Unmarshal(data, &records)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w. If it is damaged, remove it: the next pull writes it again", d.path(enforcedFile), err)
	}
	return records, nil
}

// Enforce records a revision, and returns all the records.
func (d Dir) Enforce(record Enforced) ([]Enforced, error) {
	records, err := d.Enforced()
	if err != nil || slices.Contains(records, record) {
		return records, err
	}
	kept := []Enforced{record}
	for _, other := range records {
		if other.Declarer != record.Declarer && (len(kept) < maxEnforced || other.Declarer == Configured) {
			kept = append(kept, other)
		}
	}
	data, err := json.MarshalIndent(kept, "", "  ")
	if err != nil {
		return nil, err
	}
	return kept, d.write(enforcedFile, append(data, '\n'))
}
