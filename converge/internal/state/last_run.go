package state

import (
	"encoding/json"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/flock"
)

const (
	lastRunFile = "last-run.json"
	// thisRunFile becomes lastRunFile. A run makes it as it begins and keeps it locked, so
	// one that is found unlocked tells of a crash, at the cost of no further write.
	thisRunFile = "this-run"
)

// LastReport reads what SaveReport kept, if anything, into report.
func (d Dir) LastReport(report any) error { return d.readDisposable(lastRunFile, report) }

// BeginReport marks a run as under way, until SaveReport or DiscardReport. The caller
// holds the lock, and calls release before it gives that up.
func (d Dir) BeginReport() (release func()) {
	file, err := os.OpenFile(d.path(thisRunFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return func() {} // SaveReport fails too, and says why
	}
	_ = unix.Flock(int(file.Fd()), unix.LOCK_EX)
	return func() { flock.Release(file) }
}

// SaveReport keeps the report of the last run. Every run writes one, and
// nothing depends on it, so it is replaced whole but not synced.
func (d Dir) SaveReport(report json.RawMessage) error {
	if err := os.WriteFile(d.path(thisRunFile), report, 0o600); err != nil {
		return err
	}
	return os.Rename(d.path(thisRunFile), d.path(lastRunFile))
}

// DiscardReport ends a run that has nothing to report.
func (d Dir) DiscardReport() { _ = os.Remove(d.path(thisRunFile)) }

// UnfinishedRun returns the start of a run that has ended without a report, if the
// last one has. It needs no lock.
func (d Dir) UnfinishedRun() (started time.Time, found bool) {
	abandoned := func() bool {
		before, err := os.Stat(d.path(thisRunFile))
		if err != nil || d.isLocked(thisRunFile) {
			return false
		}
		started = before.ModTime()
		after, err := os.Stat(d.path(thisRunFile))
		return err == nil && after.ModTime().Equal(started)
	}
	if found = abandoned(); found && time.Since(started) < time.Second && d.Running() {
		time.Sleep(lockPoll) // a run that has just made the file locks it next
		found = abandoned()
	}
	return started, found
}
