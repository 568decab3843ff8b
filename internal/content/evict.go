package content

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Bounds on what the cache keeps. Whatever the last run used stays regardless.
const (
	maxCacheSize = 1 << 30
	maxCacheAge  = 30 * 24 * time.Hour
)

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
		trash := filepath.Join(c.dir, tempEntry+entry.Name())
		if err := errors.Join(os.Rename(file, trash), os.RemoveAll(trash)); err != nil {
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
