package proc

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Status returns the exit status that the last command with this StatusName
// recorded. It is not known while the command runs, nor if a reboot or a KILL
// of its whole group ended it.
func (r *Runner) Status(name string) (code int, known bool) {
	if r.StatusDir == "" {
		return 0, false
	}
	text, err := os.ReadFile(filepath.Join(r.StatusDir, name))
	if err != nil {
		return 0, false
	}
	code, err = strconv.Atoi(strings.TrimSpace(string(text)))
	return code, err == nil
}

// ForgetStatus removes a status that the caller has stored in its own way.
func (r *Runner) ForgetStatus(name string) {
	if r.StatusDir != "" {
		_ = os.Remove(filepath.Join(r.StatusDir, name)) // the next start empties one that stays
	}
}

// createStatus returns the blank file that is to take a command's status.
func (r *Runner) createStatus(name string) (*os.File, error) {
	if r.StatusDir == "" || name == "" {
		return os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	}
	if err := os.MkdirAll(r.StatusDir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(r.StatusDir, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err == nil {
		// Reserve a block, in case the command fills the disk. Failing is no error: the command may be what frees space.
		_, _ = file.WriteAt([]byte("\n"), 0)
	}
	return file, err
}
