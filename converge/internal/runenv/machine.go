package runenv

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/state"
)

// CheckMachine notices state that came with a disk image. What was true of the
// disk still is, so marks and ownership stay. What was true of the machine goes.
func (e *Env) CheckMachine() error {
	machine := machineDigest()
	if machine == "" {
		return nil
	}
	return e.State.OnMachine(machine, func() error {
		if err := e.forgetMachine(); err != nil {
			return fmt.Errorf("cannot clear the state of the machine that this one was cloned from: %w", err)
		}
		e.Warn("the machine ID has changed, so this host is taken for a clone: its pauses and rollout history are dropped, with any pin")
		return nil
	})
}

// machineDigest returns "" on a machine that has no ID. machine-id(5) asks that the ID itself not be spread.
func machineDigest() string {
	text, _ := os.ReadFile("/etc/machine-id")
	id := strings.TrimSpace(string(text))
	if id == "" || id == "uninitialized" {
		return ""
	}
	digest := sha256.Sum256([]byte("hpt-agent " + id))
	return hex.EncodeToString(digest[:16])
}

func (e *Env) forgetMachine() error {
	_, err := e.State.EditPauses(time.Now(), func([]state.Pause) ([]state.Pause, error) { return nil, nil })
	if err != nil {
		err = e.State.DropPauses()
	}
	return errors.Join(err, e.State.DropPin(), e.State.ForgetMachine())
}
