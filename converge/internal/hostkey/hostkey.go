// Package hostkey keeps the file from which a host's own secrets are derived. It does
// not know when a key is needed, or what is made of it.
package hostkey

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

const (
	header = "# Every host_secret() of this host comes from this key. Keep it private, and back it up.\n"
	// checkSize bytes follow the key, so that damage cannot pass for another key.
	checkSize = 4
)

// ErrDamaged is wrapped by the error for a file that holds no whole key.
var ErrDamaged = errors.New("damaged")

// Read returns the key in a file. machine identifies this machine, or is "" if nothing
// does. The error for a file that is not there wraps fs.ErrNotExist.
func Read(path, machine string) (secret.Key, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("cannot read the host key: %w; run this as the user who owns it", err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the host key: %w", err)
	}
	key, madeOn := parse(data)
	switch {
	case key == nil:
		return nil, fmt.Errorf("the host key %s is %w", path, ErrDamaged)
	case madeOn != "" && machine != "" && madeOn != machine:
		return nil, fmt.Errorf("the host key %s was made on another machine, whose secrets this one would share. "+
			`On a clone, delete the file to get new secrets. To keep them, delete its line "machine"`, path)
	}
	return key, nil
}

// parse returns no key for a file that is damaged.
func parse(data []byte) (key secret.Key, machine string) {
	for line := range strings.Lines(strings.TrimPrefix(string(data), input.BOM)) {
		switch words := strings.Fields(line); {
		case len(words) == 0 || strings.HasPrefix(words[0], "#"):
		case len(words) == 2 && words[0] == "machine":
			machine = words[1]
		case len(words) == 2 && words[0] == "key" && key == nil:
			stored, err := hex.DecodeString(words[1])
			if err != nil || len(stored) != sha256.Size+checkSize || !bytes.Equal(stored, withCheck(stored[:sha256.Size])) {
				return nil, ""
			}
			key = stored[:sha256.Size]
		default:
			return nil, ""
		}
	}
	return key, machine
}

func withCheck(key []byte) []byte {
	sum := sha256.Sum256(key)
	return append(bytes.Clone(key), sum[:checkSize]...)
}

// Create makes a key, and returns it once it is on disk. If another process was first, it
// returns that one's key.
func Create(path, machine string) (secret.Key, error) {
	text := fmt.Sprintf("%skey %x\n", header, withCheck(secret.NewKey()))
	if machine != "" {
		text += "machine " + machine + "\n"
	}
	if err := writeNew(path, text); err != nil {
		return nil, fmt.Errorf("cannot create the host key %s: %w; to keep it elsewhere, set host_key under [secrets] in the agent config", path, err)
	}
	return Read(path, machine)
}

// writeNew links a finished file into place, since a rename would replace a key that is in use.
func writeNew(path, text string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	staged, err := os.CreateTemp(dir, "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(staged.Name())
	_, err = staged.WriteString(text)
	if err = errors.Join(err, staged.Sync(), staged.Close()); err != nil {
		return err
	}
	if err := os.Link(staged.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return errors.Join(syncFolder(dir), syncFolder(filepath.Dir(dir)))
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil // we did not make it, then
	} else if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
