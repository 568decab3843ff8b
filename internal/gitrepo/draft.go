package gitrepo

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

// In a revision's folder.
const (
	filesDir     = "tree"
	manifestFile = "manifest.json"
)

// A Draft is a tree that is being written. Missing folders are made as needed.
type Draft struct {
	root     *os.Root
	folders  map[string]bool
	toSync   []string
	manifest manifest
}

// Build stores the tree that fill writes, and opens it. The tree appears whole
// or not at all, also after a power loss.
func (c Cache) Build(revision string, fill func(*Draft) error) (*Tree, error) {
	dir, err := c.OpenDir()
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	temp, old, name := TempName(), TempName(), treesDir+"/"+c.treeName(revision)
	defer func() { _, _ = dir.RemoveAll(temp), dir.RemoveAll(old) }() // Trim takes what this leaves
	if err := writeDraft(dir, temp, fill); err != nil {
		return nil, err
	}
	if err := dir.Rename(name, old); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot replace the damaged snapshot: %w", err)
	}
	if err := errors.Join(moveIntoPlace(dir, temp, name), syncOne(dir, ".")); err != nil {
		return nil, fmt.Errorf("cannot store the snapshot: %w", err)
	}
	return c.openTree(revision)
}

func writeDraft(cache *os.Root, name string, fill func(*Draft) error) error {
	if err := cache.MkdirAll(name+"/"+filesDir, 0o755); err != nil {
		return err
	}
	root, err := cache.OpenRoot(name + "/" + filesDir)
	if err != nil {
		return err
	}
	defer root.Close()
	draft := &Draft{root: root, folders: map[string]bool{".": true}, toSync: []string{"."}, manifest: manifest{Absent: map[string]string{}}}
	if err := fill(draft); err != nil {
		return err
	}
	stamps, err := stampTree(root)
	if err != nil {
		return err
	}
	draft.manifest.Fingerprint = fingerprint(stamps)
	encoded, err := json.Marshal(draft.manifest)
	if err != nil {
		return err
	}
	return errors.Join(
		Sync(root, draft.toSync),
		ReplaceFile(cache, name+"/"+pathsFile, joinPaths(stamps)),
		ReplaceFile(cache, name+"/"+manifestFile, encoded),
	)
}

// AddFolder adds a folder, unless it is there. It stays writable for its owner,
// so that the cache can be removed like any other.
func (d *Draft) AddFolder(name string) error {
	if d.folders[name] {
		return nil
	}
	if err := d.AddFolder(path.Dir(name)); err != nil {
		return err
	}
	d.folders[name] = true
	d.toSync = append(d.toSync, name)
	// Mkdir fails on a link, so nothing is ever written through one.
	if err := d.root.Mkdir(name, 0o755); err != nil {
		return err
	}
	return d.root.Chmod(name, 0o755)
}

// AddLink adds a symbolic link.
func (d *Draft) AddLink(name, target string) error {
	if err := d.AddFolder(path.Dir(name)); err != nil {
		return err
	}
	return d.root.Symlink(target, name)
}

// AddFile adds a read-only file.
func (d *Draft) AddFile(name string, executable bool, content io.Reader) error {
	if err := d.AddFolder(path.Dir(name)); err != nil {
		return err
	}
	mode := fs.FileMode(0o444)
	if executable {
		mode = 0o555
	}
	file, err := d.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	d.toSync = append(d.toSync, name)
	start, err := io.ReadAll(io.LimitReader(content, input.PlaceholderSize))
	if placeholder := input.PlaceholderOf(start); placeholder != "" {
		d.manifest.Absent[name] = placeholder.Cause()
	}
	if err == nil {
		_, err = file.Write(start)
	}
	if err == nil && len(start) == input.PlaceholderSize {
		// From another file, the kernel copies this.
		_, err = io.Copy(file, content)
	}
	return errors.Join(err, file.Chmod(mode), file.Close())
}

// AddHardLink gives another name to a file that AddFile has added.
func (d *Draft) AddHardLink(name, file string) error {
	if err := d.AddFolder(path.Dir(name)); err != nil {
		return err
	}
	if why, ok := d.manifest.Absent[file]; ok {
		d.manifest.Absent[name] = why
	}
	return d.root.Link(file, name)
}
