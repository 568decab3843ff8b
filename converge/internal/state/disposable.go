package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

const addressesFile = "addresses.json"

// readDisposable reads a JSON file that only tells what happened, so that removing
// it is safe. A missing one leaves into as it is.
func (d Dir) readDisposable(name string, into any) error {
	data, err := os.ReadFile(d.path(name))
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read %s: %w. If it is damaged, the agent writes it again", d.path(name), err)
	}
	return nil
}

// saveDisposable is replace for a value.
func (d Dir) saveDisposable(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return d.replace(name, data)
}

// replace is for a file that every run writes: whole, but not synced. The caller
// holds a lock that keeps other writers of that file away.
func (d Dir) replace(name string, data []byte) error {
	return hostfs.WriteFile(d.path(name), data, 0o600, hostfs.Unsynced)
}

// Addresses returns those of the host's steps. It needs no lock.
func (d Dir) Addresses() (addresses []string, err error) {
	err = d.readDisposable(addressesFile, &addresses)
	return addresses, err
}

// SaveAddresses is for the holder of the lock. It writes only if they have changed.
func (d Dir) SaveAddresses(addresses []string) error {
	data, err := json.Marshal(addresses)
	if saved, _ := os.ReadFile(d.path(addressesFile)); err != nil || bytes.Equal(saved, data) {
		return err
	}
	return d.replace(addressesFile, data)
}
