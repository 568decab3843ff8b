package gitrepo

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

// tempPrefix starts the name of whatever is unfinished. Such things lie at the
// top of a git directory or a cache, where one listing finds them all.
const tempPrefix = "tmp_hpt_"

const parallelSyncs = 16

// TempName returns a new name that RemoveLeftovers will clear.
func TempName() string { return tempPrefix + rand.Text() }

// IsTempName reports whether TempName or ReplaceFile could have used name.
func IsTempName(name string) bool {
	return strings.HasPrefix(name, tempPrefix) || hostfs.IsStaged(name)
}

// RemoveLeftovers clears what a killed process left at the top of dir.
func RemoveLeftovers(dir *os.Root) error {
	entries, err := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		if IsTempName(entry.Name()) {
			err = errors.Join(err, dir.RemoveAll(entry.Name()))
		}
	}
	return err
}

// ReplaceFile writes a file so that a crash leaves it either old or new. It
// keeps the mode of the file that it replaces.
func ReplaceFile(dir *os.Root, name string, data []byte) error {
	mode := fs.FileMode(0o644)
	if old, err := dir.Stat(name); err == nil && old.Mode().IsRegular() {
		mode = old.Mode().Perm()
	}
	if err := dir.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	return hostfs.WriteFileIn(dir, name, data, uint32(mode))
}

func moveIntoPlace(dir *os.Root, temp, name string) error {
	if err := errors.Join(syncOne(dir, temp), dir.MkdirAll(path.Dir(name), 0o755)); err != nil {
		return err
	}
	if err := dir.Rename(temp, name); err != nil {
		return err
	}
	return syncOne(dir, path.Dir(name))
}

// Sync flushes files and folders to disk, several at once so that the file
// system can join them in one commit.
func Sync(dir *os.Root, names []string) error {
	var group sync.WaitGroup
	failures := make([]error, parallelSyncs)
	for worker := range min(parallelSyncs, len(names)) {
		group.Go(func() {
			for i := worker; i < len(names) && failures[worker] == nil; i += parallelSyncs {
				failures[worker] = syncOne(dir, names[i])
			}
		})
	}
	group.Wait()
	return errors.Join(failures...)
}

func syncOne(dir *os.Root, name string) error {
	file, err := dir.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
