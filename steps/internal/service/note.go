package service

import (
	"fmt"
	"os"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A note is a fact about a unit that systemd does not keep. It is true only
// until the next boot.
type note string

const (
	// ran says that a one-off service succeeded. systemd forgets an idle unit
	// that no other refers to.
	ran note = "ran"
	// interrupted says that the unit was running until a refresh that has not
	// succeeded yet, so it is not stopped because anyone wanted that.
	interrupted note = "interrupted"
)

func (n note) key(u *unit) string { return string(n) + " " + u.name }

func (n note) holds(memo step.Memo, u *unit) bool {
	noted := memo.Get(n.key(u))
	if noted == "" {
		return false
	}
	boot, err := bootID()
	return err == nil && boot == noted
}

func (n note) set(memo step.Memo, u *unit) error {
	boot, err := bootID()
	if err != nil {
		return err
	}
	return memo.Set(n.key(u), boot)
}

func (n note) drop(memo step.Memo, u *unit) error {
	if memo.Get(n.key(u)) == "" {
		return nil
	}
	return memo.Set(n.key(u), "")
}

func bootID() (string, error) {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return "", fmt.Errorf("cannot tell this boot from others: %w", err)
	}
	return strings.TrimSpace(string(id)), nil
}

// restartedKey is set once status = "restarted" has had its restart.
func restartedKey(turn step.Turn) string { return "restarted " + turn.Digest }
