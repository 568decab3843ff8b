// Package mirror keeps a copy of a file or folder up to date while containers have it mounted. The
// copy's root is never replaced, files that containers add to it stay, and symlinks that they
// create cannot redirect a write outside it.
package mirror

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

const (
	top = "content"
	// listFile lists the copied entries, so that each is removed when its original is.
	listFile = "copied.json"
)

// A Mirror is the copy of one path.
type Mirror struct {
	Files fs.FS
	Path  string
	// Dir is the mirror's own, and is made when first needed.
	Dir string
}

// Dest returns what is to be mounted.
func (m Mirror) Dest() string { return filepath.Join(m.Dir, top) }

// An entry is a file, folder or link, named from the mirror's folder.
type entry struct {
	name, original string
	mode           fs.FileMode
}

func (m Mirror) entries() (entries []entry, err error) {
	err = fs.WalkDir(m.Files, m.Path, func(name string, found fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if name != m.Path && found.Name() == ".git" && found.IsDir() {
			return fs.SkipDir
		}
		info, err := found.Info()
		if err != nil {
			return err
		}
		e := entry{name: path.Join(top, name), original: name, mode: info.Mode().Type() | 0o644}
		if m.Path != "." {
			e.name = path.Join(top, strings.TrimPrefix(name, m.Path))
		}
		if info.Mode()&0o100 != 0 {
			e.mode |= 0o111
		}
		entries = append(entries, e)
		return nil
	})
	return entries, err
}

func namesOf(entries []entry) (names []string) {
	for _, e := range entries {
		names = append(names, e.name)
	}
	return names
}

// copied returns nothing if the list is missing or damaged: at worst, an old file stays.
func copied(root *os.Root) (names []string) {
	if text, err := root.ReadFile(listFile); err != nil || json.Unmarshal(text, &names) != nil {
		return nil
	}
	return names
}

// Current reports whether the copy holds what the original does.
func (m Mirror) Current(ctx context.Context) (bool, error) {
	entries, err := m.entries()
	if err != nil {
		return false, err
	}
	root, err := os.OpenRoot(m.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer root.Close()
	if err := sameTop(root, entries[0]); err != nil || !slices.Equal(copied(root), namesOf(entries)) {
		return false, err
	}
	for _, e := range entries {
		if same, err := m.same(root, e); err != nil || !same || ctx.Err() != nil {
			return false, errors.Join(err, context.Cause(ctx))
		}
	}
	return true, nil
}

func sameTop(root *os.Root, e entry) error {
	if have, err := root.Lstat(top); err == nil && have.IsDir() != e.mode.IsDir() {
		return fmt.Errorf("it has changed between a file and a folder, which a mount cannot follow; give it another name, or remove the nodes that bind it and %s", root.Name())
	}
	return nil
}

// Update makes the copy current. If it is cut short, the next one finishes.
func (m Mirror) Update(ctx context.Context) error {
	entries, err := m.entries()
	if err == nil {
		err = os.MkdirAll(m.Dir, 0o700)
	}
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(m.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := sameTop(root, entries[0]); err != nil {
		return err
	}
	names := namesOf(entries)
	wanted := make(map[string]bool, len(names))
	for _, name := range names {
		wanted[name] = true
	}
	for _, name := range slices.Backward(copied(root)) {
		if !wanted[name] {
			_ = root.Remove(name) // a folder stays if a container has put something in it
		}
	}
	list, _ := json.Marshal(names) // of strings
	if err := hostfs.WriteFileIn(root, listFile, list, 0o600); err != nil {
		return err
	}
	for _, e := range entries {
		same, err := m.same(root, e)
		if err == nil && !same {
			err = m.put(root, e)
		}
		if err = errors.Join(err, context.Cause(ctx)); err != nil {
			return err
		}
	}
	return nil
}
