package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
)

const pinFile = "pin.json"

// An OperatorPin is what the pin command leaves for the runs.
type OperatorPin struct {
	rollout.Pin
	// Ref is the branch or tag by which the revision was named, if any. A tag may be all that is signed.
	Ref string `json:"ref,omitempty"`
}

// ReadPin returns the pin that is in force, or nil. It needs no lock.
func (d Dir) ReadPin(now time.Time) (*OperatorPin, error) {
	data, err := os.ReadFile(d.path(pinFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var pin OperatorPin
	if err == nil {
		err = json.Unmarshal(data, &pin)
	}
	if err == nil && pin.Revision == "" {
		err = errors.New("it names no revision")
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot tell which revision is pinned: %s: %w. If it is damaged, run \"hpt-agent pin\" or \"hpt-agent unpin\"", d.path(pinFile), err)
	case !pin.Until.IsZero() && !now.Before(pin.Until):
		return nil, nil
	}
	return &pin, nil
}

// SavePin replaces any other. It does not wait for a run.
func (d Dir) SavePin(pin OperatorPin) error {
	data, err := json.MarshalIndent(pin, "", "  ")
	if err != nil {
		return err
	}
	unlock, err := d.LockBriefly()
	if err != nil {
		return err
	}
	defer unlock()
	d.makeRoom()
	return d.write(pinFile, append(data, '\n'))
}

// DropPin needs neither to read the pin nor room on the disk.
func (d Dir) DropPin() error {
	if err := os.Remove(d.path(pinFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
