// Package retention keeps the disks of replaced and removed virtual machines for seven days. It
// does not interpret their content.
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

// A Store is a private folder of disks. Each name starts with the time at which the disk was added.
type Store struct{ Dir string }

// Add moves a disk, which must be on the same file system, into the store, and returns its new
// path. If the disk does not exist, it returns "" and no error.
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

// Sweep removes the expired disks, and returns the paths of the others.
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

// Since returns the node's latest disk that was added at or after start, or "".
func (d Store) Since(node string, start time.Time) (path string) {
	entries, _ := os.ReadDir(d.Dir) // there may be none
	for _, entry := range entries {
		if timestamp, name, _ := strings.Cut(entry.Name(), "-"); timestamp >= start.UTC().Format(layout) && strings.HasPrefix(name, node) {
			path = filepath.Join(d.Dir, entry.Name())
		}
	}
	return path
}

// MarkIncomplete renames a disk whose provisioners never finished. Each retry leaves such a disk,
// so only a node's first and last are kept.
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
