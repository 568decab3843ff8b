package state

import (
	"errors"
	"io/fs"
	"os"
	"strings"
)

const hostKeyUsedFile = "host-key-used"

// HostKeyRecord is the file which says that the host has had a key behind host_secret.
// The operator deletes it to allow a new one.
func (d Dir) HostKeyRecord() string { return d.path(hostKeyUsedFile) }

// RecordHostKey records that a key is in use on a machine, which is "" for one without an ID.
func (d Dir) RecordHostKey(machine string) error {
	if known, err := os.ReadFile(d.HostKeyRecord()); err == nil && string(known) == machine+"\n" {
		return nil
	}
	return d.write(hostKeyUsedFile, []byte(machine+"\n"))
}

// HadHostKey is false on a clone, whose state is that of another machine, or of an image that
// had no ID. A record that is damaged counts.
func (d Dir) HadHostKey(machine string) bool {
	known, err := os.ReadFile(d.HostKeyRecord())
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	isIntact := isMachineRecord(known) || string(known) == "\n"
	return !isIntact || machine == "" || strings.TrimSpace(string(known)) == machine
}
