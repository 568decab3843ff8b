package state

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

const machineFile = "machine"

// OnMachine records the machine that the directory is used on. If that was
// another before, it first calls forget, so a kill in between loses nothing. A damaged
// record names no other machine, and is only written again.
func (d Dir) OnMachine(id string, forget func() error) error {
	known, err := os.ReadFile(d.path(machineFile))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := d.create(); err != nil {
			return err
		}
	case err != nil:
		return fmt.Errorf("cannot read the state: %w", err)
	case string(known) == id+"\n":
		return nil
	case isMachineRecord(known):
		if err := forget(); err != nil {
			return err
		}
	}
	d.makeRoom()
	return d.write(machineFile, []byte(id+"\n"))
}

// isMachineRecord reports whether text is a line of 32 hex digits, as the IDs are.
func isMachineRecord(text []byte) bool {
	return len(text) == 33 && string(bytes.TrimLeft(text, "0123456789abcdef")) == "\n"
}
