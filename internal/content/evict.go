package content

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Bounds on what the cache keeps. Whatever the last run used stays regardless.
const (
	maxCacheSize = 1 << 30
	maxCacheAge  = 30 * 24 * time.Hour
)

// join takes the shared lock that every user of the cache holds. Entries are
// removed only under the exclusive lock, so none vanishes from under a user,
// and an unfinished one that is seen then belongs to a process that died.
func (c *cache) join() (err error) {
	if c.lock, err = os.Open(c.dir); err != nil {
		return err
	}
	if c.alone() {
		entries, _ := os.ReadDir(c.dir) // evict tries again, and reports
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), tempEntry) {
				_ = os.RemoveAll(filepath.Join(c.dir, entry.Name()))
			}
		}
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Flock(int(c.lock.Fd()), unix.LOCK_SH)
	}
	if err != nil {
		_ = c.lock.Close()
	}
	return err
}

func (c *cache) alone() bool {
	return unix.Flock(int(c.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil
}

// close leaves eviction to the last user.
func (c *cache) close() error {
	if c.temporary {
		return os.RemoveAll(c.dir)
	}
	defer c.lock.Close()
	if !c.alone() {
		return nil
	}
	if err := c.evict(); err != nil {
		return fmt.Errorf("cannot trim the content cache: %w", err)
	}
	return nil
}

// evict keeps the most recently used entries that fit the bounds.
func (c *cache) evict() error {
	unused, err := c.unused()
	if err != nil {
		return err
	}
	slices.SortFunc(unused, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	room := int64(maxCacheSize)
	for _, entry := range unused {
		file := filepath.Join(c.dir, entry.Name())
		size := diskSize(file, entry)
		if size <= room && time.Since(entry.ModTime()) <= maxCacheAge && !strings.HasPrefix(entry.Name(), tempEntry) {
			room -= size
			continue
		}
		// Renamed first, so that a kill cannot leave half a tree under a good name.
		doomed := filepath.Join(c.dir, tempEntry+entry.Name())
		if err := errors.Join(os.Rename(file, doomed), os.RemoveAll(doomed)); err != nil {
			return err
		}
	}
	return nil
}

// unused lists the entries that this run has not needed. A file that the cache
// did not make is no entry.
func (c *cache) unused() ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(c.dir)
	if err != nil {
		return nil, err
	}
	var unused []fs.FileInfo
	for _, entry := range entries {
		kind, _, _ := strings.Cut(entry.Name(), "-")
		if c.used[entry.Name()] || !slices.Contains([]string{blobEntry, noteEntry, treeEntry, tempEntry}, kind+"-") {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		unused = append(unused, info)
	}
	return unused, nil
}

// diskSize counts at least a block for each file, which bounds their number too.
func diskSize(file string, info fs.FileInfo) int64 {
	const block = 4096
	size := max(info.Size(), block)
	if info.IsDir() {
		entries, _ := os.ReadDir(file) // an estimate will do
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil {
				size += diskSize(filepath.Join(file, entry.Name()), info)
			}
		}
	}
	return size
}
