package gitrepo

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// ReadMetadata reads a JSON file of the cache. Metadata only saves work, so a
// damaged file counts as missing.
func ReadMetadata[T any](c Cache, name string) (value T, found bool) {
	data, err := os.ReadFile(filepath.Join(c.Dir, name))
	if err != nil || json.Unmarshal(data, &value) != nil {
		return *new(T), false
	}
	return value, true
}

// WriteMetadata replaces such a file, unless it is unchanged. Trim leaves them,
// so their names must be few, or come from MetadataName.
func WriteMetadata[T any](c Cache, name string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if old, err := os.ReadFile(filepath.Join(c.Dir, name)); err == nil && bytes.Equal(old, data) {
		return nil
	}
	dir, err := c.OpenDir()
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := ReplaceFile(dir, name, data); err != nil {
		return fmt.Errorf("cannot write to the cache: %w", err)
	}
	return nil
}

// MetadataName names a file that is removed with the tree of revision.
func MetadataName(revision, name string) string { return treesDir + "/" + revision + "/" + name }

// OpenDir opens the cache's folder, which it makes if need be.
func (c Cache) OpenDir() (*os.Root, error) {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the cache: %w", err)
	}
	dir, err := os.OpenRoot(c.Dir)
	if err != nil {
		return nil, fmt.Errorf("cannot open the cache: %w", err)
	}
	return dir, nil
}
