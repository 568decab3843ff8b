package gitrepo

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

const maxLinkHops = 40

// A Tree is one revision's files. As an fs.FS it follows no link to the
// outside, and refuses to read a submodule or an input.Placeholder.
type Tree struct {
	revision string
	root     *os.Root
	top      string // the folder of the whole revision
	prefix   string // from top to root, with no link in it
	absent   map[string]string
}

// openTree takes a whole tree too, if Folder has none of its own.
func (c Cache) openTree(revision string) (*Tree, error) {
	name := c.treeName(revision)
	tree, err := c.openStored(name)
	if name != revision && errors.Is(err, fs.ErrNotExist) {
		return c.openStored(revision)
	}
	return tree, err
}

func (c Cache) readManifest(name string) (stored manifest, err error) {
	encoded, err := os.ReadFile(filepath.Join(c.Dir, treesDir, name, manifestFile))
	if err != nil {
		return stored, err
	}
	if err := json.Unmarshal(encoded, &stored); err != nil {
		return stored, fmt.Errorf("its manifest is damaged: %w", err)
	}
	return stored, nil
}

func (c Cache) openStored(name string) (*Tree, error) {
	folder, err := filepath.Abs(filepath.Join(c.Dir, treesDir, name))
	if err != nil {
		return nil, err
	}
	stored, err := c.readManifest(name)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(filepath.Join(folder, filesDir))
	if err != nil {
		return nil, err
	}
	if err := checkFingerprint(root, stored.Fingerprint, filepath.Join(folder, pathsFile)); err != nil {
		_ = root.Close()
		return nil, err
	}
	return &Tree{revision: revisionOf(name), root: root, top: root.Name(), prefix: ".", absent: stored.Absent}, nil
}

// Revision returns the commit, or the name that was given to Build.
func (t *Tree) Revision() string { return t.revision }

// Dir returns the tree's absolute path.
func (t *Tree) Dir() string { return filepath.Join(t.top, t.prefix) }

// Close releases the tree, but not those that Subtree made of it.
func (t *Tree) Close() error { return t.root.Close() }

// Subtree returns one folder as a tree of its own.
func (t *Tree) Subtree(name string) (*Tree, error) {
	if err := t.refuse("open", name); err != nil {
		return nil, err
	}
	root, err := t.root.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	return &Tree{revision: t.revision, root: root, top: t.top, prefix: t.follow(name), absent: t.absent}, nil
}

func (t *Tree) files() fs.FS { return hostfs.RootFS{Root: t.root} }

// Open implements fs.FS.
func (t *Tree) Open(name string) (fs.File, error) {
	if err := t.refuse("open", name); err != nil {
		return nil, err
	}
	return t.files().Open(name)
}

// ReadDir implements fs.ReadDirFS.
func (t *Tree) ReadDir(name string) ([]fs.DirEntry, error) {
	if err := t.refuse("open", name); err != nil {
		return nil, err
	}
	return fs.ReadDir(t.files(), name)
}

// Stat implements fs.StatFS.
func (t *Tree) Stat(name string) (fs.FileInfo, error) {
	info, err := fs.Stat(t.files(), name)
	return info, t.explain(name, err)
}

// Lstat implements fs.ReadLinkFS.
func (t *Tree) Lstat(name string) (fs.FileInfo, error) {
	info, err := fs.Lstat(t.files(), name)
	return info, t.explain(name, err)
}

// ReadLink implements fs.ReadLinkFS.
func (t *Tree) ReadLink(name string) (string, error) { return fs.ReadLink(t.files(), name) }

// RefusePlaceholders returns the error that reading would give for name, or for
// the first placeholder or submodule below it. It reads no file.
func (t *Tree) RefusePlaceholders(name string) error {
	if len(t.absent) == 0 {
		return nil
	}
	reached, first := t.follow(name), ""
	for other := range t.absent {
		below := reached == "." || other == reached || strings.HasPrefix(other, reached+"/")
		if below && (first == "" || other < first) {
			first = other
		}
	}
	if first == "" {
		return nil
	}
	return fmt.Errorf("cannot read %s: %s", first, t.absent[first])
}

// explain keeps a file in a submodule from passing for one that does not exist.
func (t *Tree) explain(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		if refusal := t.refuse("stat", name); refusal != nil {
			return refusal
		}
	}
	return err
}

func (t *Tree) refuse(op, name string) error {
	if len(t.absent) == 0 {
		return nil
	}
	reached := t.follow(name)
	if why, ok := t.absent[reached]; ok {
		return &fs.PathError{Op: op, Path: name, Err: fmt.Errorf("cannot read %s: %s", reached, why)}
	}
	return nil
}

// follow returns the path from top that name leads to, stopping early at
// anything absent. Whether it may be opened is for root to say.
func (t *Tree) follow(name string) string {
	reached, rest := t.prefix, strings.Split(name, "/")
	for hops := 0; len(rest) > 0 && hops < maxLinkHops && t.absent[reached] == ""; {
		next := path.Join(reached, rest[0])
		rest = rest[1:]
		if !filepath.IsLocal(next) {
			break
		}
		target, err := os.Readlink(filepath.Join(t.top, next))
		if err != nil {
			reached = next
			continue
		}
		rest = append(strings.Split(target, "/"), rest...)
		hops++
	}
	return reached
}
