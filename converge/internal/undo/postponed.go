package undo

import (
	"errors"
	"slices"
	"syscall"

	"github.com/hpt-agent/hpt-agent/converge/internal/state"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

// awaitingRoom returns the paths that could not be put back, if a full disk is among the
// causes. The others may only have lacked a folder for which there was no room.
func (f restoredFiles) awaitingRoom() (names []string) {
	var full bool
	for _, path := range f.paths {
		if path.Err != nil && !path.Spared {
			names = append(names, path.Path)
			full = full || errors.Is(path.Err, syscall.ENOSPC) || errors.Is(path.Err, syscall.EDQUOT)
		}
	}
	if !full {
		return nil
	}
	return names
}

// postpone returns what a later run needs in order to put paths back.
func postpone(paths []string, changes []change, owed state.Intent, orphanedRefreshes []string) state.Postponed {
	if len(paths) == 0 {
		return state.Postponed{}
	}
	postponed := state.Postponed{Paths: paths, Causes: owed.Causes, Notify: owed.Notify, Triggers: owed.Triggers, OrphanedRefreshes: orphanedRefreshes}
	for _, c := range changes {
		if c.changedFiles() {
			postponed.Steps = append(postponed.Steps, c.Address)
		}
	}
	return postponed
}

// restorePostponed puts back what a rollback had no room for. The rest of that rollback did
// not wait, since a full disk must keep the host neither from its refreshes nor from a fix.
func (u Undoer) restorePostponed() error {
	stored := u.ledger().RollbackState()
	postponed := stored.Postponed
	isPaused := func(address string) bool { return u.Interrupts.Paused(address) != "" }
	if len(postponed.Paths) == 0 || slices.ContainsFunc(postponed.Steps, isPaused) {
		return nil
	}
	journal := u.Journal(stored)
	if err := journal.KeepOnly(postponed.Paths); err != nil {
		return err
	}
	u.Env.Options.Announce("rollback", timeout)
	var files restoredFiles
	files.paths, _ = u.Env.FS.Undo(journal, func(hostfs.Journaled) error { return nil })

	var owed state.Intent
	if restored := files.restored(); len(restored) > 0 {
		summary := &stored.Summary
		summary.NotReverted = slices.DeleteFunc(summary.NotReverted, func(left state.NotReverted) bool { return slices.Contains(restored, left.What) })
		summary.Undone, summary.OrphanedRefreshes = append(summary.Undone, restored...), postponed.OrphanedRefreshes
		owed = state.Intent{Causes: postponed.Causes, Notify: postponed.Notify, Triggers: postponed.Triggers}
	}
	stored.Postponed.Paths = files.awaitingRoom()
	switch len(stored.Postponed.Paths) {
	case len(postponed.Paths):
		return nil
	case 0:
		stored.Postponed = state.Postponed{}
	}
	return u.Settle(stored, owed)
}
