// Package retention holds the disks of replaced and removed virtual machines for seven
// days. It knows nothing of what is in them.
package retention

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Period is how long a disk is kept.
const Period = 7 * 24 * time.Hour

const layout = "20060102T150405.000Z"

// Store is a private folder. A disk's name there starts with when it was put away.
type Store struct{ Dir string }

// Add moves a disk, which must be on the same file system, into the folder, and
// returns where it is. A disk that is not there is success, and gives "".
func (d Store) Add(disk, name string) (string, error) {
	if _, err := os.Lstat(disk); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	path := filepath.Join(d.Dir, time.Now().UTC().Format(layout)+"-"+name)
	err := os.MkdirAll(d.Dir, 0o700)
	if err == nil {
		err = os.Rename(disk, path)
	}
	if err != nil {
		return "", fmt.Errorf("cannot keep the disk: %w", err)
	}
	return path, nil
}

// Sweep removes the disks that are due, and returns the paths of all that is left.
func (d Store) Sweep() (left []string, err error) {
	entries, err := os.ReadDir(d.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		path := filepath.Join(d.Dir, entry.Name())
		timestamp, _, _ := strings.Cut(entry.Name(), "-")
		if since, unknown := time.Parse(layout, timestamp); unknown != nil || time.Since(since) < Period {
			left = append(left, path)
		} else {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return left, err
}

// Since returns the last disk of a node that was put away at or after a time, or "".
func (d Store) Since(node string, start time.Time) (path string) {
	entries, _ := os.ReadDir(d.Dir) // there may be none
	for _, entry := range entries {
		if timestamp, name, _ := strings.Cut(entry.Name(), "-"); timestamp >= start.UTC().Format(layout) && strings.HasPrefix(name, node) {
			path = filepath.Join(d.Dir, entry.Name())
		}
	}
	return path
}

// MarkIncomplete renames a kept disk whose provisioners never finished. Each retry
// leaves another, so of a node's only the first and the last stay.
func (d Store) MarkIncomplete(path string) (string, error) {
	marked := path + ".half-made"
	if err := os.Rename(path, marked); err != nil {
		return "", err
	}
	_, name, _ := strings.Cut(filepath.Base(marked), "-")
	entries, err := os.ReadDir(d.Dir)
	first := true
	for _, entry := range entries {
		if _, other, _ := strings.Cut(entry.Name(), "-"); other == name && entry.Name() != filepath.Base(marked) {
			if !first {
				err = errors.Join(err, os.RemoveAll(filepath.Join(d.Dir, entry.Name())))
			}
			first = false
		}
	}
	return marked, err
}
