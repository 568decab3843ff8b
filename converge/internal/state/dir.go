// Package state owns the state directory: its lock, its format number, and what
// earlier runs left in it. All that decides what a run does is in one database, and
// changes in transactions. Pauses and the pin, which another process writes, have their own files.
// The other files only inform people, and are made again if they are lost.
// The package knows nothing of configs or of step kinds.
package state

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

const (
	// format is the newest layout that this version reads, and the one it writes.
	format     = 2
	formatFile = "format"
)

// A Dir is the absolute path of a state directory. It may not exist yet.
type Dir string

func (d Dir) path(name string) string { return filepath.Join(string(d), name) }

// SourceCache is where the source keeps its fetches and snapshots.
func (d Dir) SourceCache() string { return d.path("source") }

// ContentCache is where remote content is kept.
func (d Dir) ContentCache() string { return d.path("content") }

// Backups is where the old content of replaced files is kept.
func (d Dir) Backups() string { return d.path("backups") }

// Written is where hostfs records what the agent left at each path.
func (d Dir) Written() string { return d.path("written") }

// TempIndex is the file that says where a killed run may have left staged copies.
func (d Dir) TempIndex() string { return d.path("trail") }

// CommandStatus is where running commands leave their exit status.
func (d Dir) CommandStatus() string { return d.path("commands") }

// Scratch returns an empty folder for whoever holds the lock.
func (d Dir) Scratch() (string, error) {
	dir := d.path("scratch")
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	return dir, os.Mkdir(dir, 0o700)
}

// Exists reports whether a run has used the directory.
func (d Dir) Exists() bool { return d.has(lockFile) }

// create makes the directory, and refuses one that another user controls.
func (d Dir) create() error {
	var host hostfs.FS
	defer host.InvalidateCache()
	if err := host.MkdirOwn(string(d)); err != nil {
		return fmt.Errorf("cannot use the state directory: %w; choose another with --state-dir", err)
	}
	info, err := host.Stat(string(d))
	switch {
	case err != nil:
		return err
	case info.UID != os.Geteuid():
		return fmt.Errorf("the state directory %s belongs to uid %d; run as that user, or choose another with --state-dir", d, info.UID)
	case info.Perms&0o1000 != 0:
		return fmt.Errorf("the state directory %s is shared with other users; choose one of its own with --state-dir", d)
	case info.Perms&0o077 != 0:
		return host.SetMeta(string(d), hostfs.Meta{Perms: new(uint32(0o700))})
	}
	return nil
}

// readFormat returns the directory's format number, which is 0 until its database
// exists. It refuses one from a newer version.
func (d Dir) readFormat() (int, error) {
	text, err := os.ReadFile(d.path(formatFile))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, fmt.Errorf("cannot read the state: %w", err)
	}
	found, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || found < 1 {
		return d.inferFormat(), nil
	}
	if found > format {
		return 0, fmt.Errorf("the state in %s has format %d, from a newer hpt-agent, and this one reads up to %d; upgrade hpt-agent", d, found, format)
	}
	return found, nil
}

// inferFormat stands in for a number that is damaged. Format 1 has files that the
// migration removes.
func (d Dir) inferFormat() int {
	if slices.ContainsFunc(formatOneFiles(), d.has) && !d.has(revisionsFile) {
		return 1
	}
	return format
}

func (d Dir) has(name string) bool {
	_, err := os.Lstat(d.path(name))
	return !errors.Is(err, fs.ErrNotExist)
}

func (d Dir) damaged(name string, cause error) error {
	return fmt.Errorf("the state file %s is damaged: %w. Restore %s from a backup, or move that folder away to start afresh, "+
		"which runs every one-time command again", d.path(name), cause, d)
}

func (d Dir) write(name string, data []byte) error {
	host := hostfs.FS{TempIndex: d.TempIndex()}
	defer host.InvalidateCache()
	return host.Write(d.path(name), bytes.NewReader(data), hostfs.WriteOptions{NewPerms: 0o600})
}

// Readable returns why this version cannot use the directory, or nil. It needs no lock.
func (d Dir) Readable() error {
	found, err := d.readFormat()
	if err == nil && found < format {
		_, err = d.formatOneRevisions()
	}
	return err
}
