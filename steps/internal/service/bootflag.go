package service

import (
	"fmt"
	"os"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A bootFlag is a fact about a unit that systemd does not keep. It is true only
// until the next boot.
type bootFlag string

const (
	// ran says that a oneshot service succeeded. systemd forgets an idle unit
	// that no other refers to.
	ran bootFlag = "ran"
	// interrupted says that the unit was running until a refresh that has not
	// succeeded yet, so it is not stopped because anyone wanted that.
	interrupted bootFlag = "interrupted"
)

func (n bootFlag) key(u *unit) string { return string(n) + " " + u.name }

func (n bootFlag) isSet(memo step.Memo, u *unit) bool {
	stored := memo.Get(n.key(u))
	if stored == "" {
		return false
	}
	boot, err := bootID()
	return err == nil && boot == stored
}

func (n bootFlag) set(memo step.Memo, u *unit) error {
	boot, err := bootID()
	if err != nil {
		return err
	}
	return memo.Set(n.key(u), boot)
}

func (n bootFlag) clear(memo step.Memo, u *unit) error {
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
