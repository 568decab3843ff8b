package source

import (
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
)

// A Snapshot is one revision of a source. Its files never change.
type Snapshot struct {
	tree *gitrepo.Tree
}

// Revision returns the commit, or for a plain folder a digest of its content.
func (s *Snapshot) Revision() string { return s.tree.Revision() }

// Dir returns the absolute path of the files, for commands to read.
func (s *Snapshot) Dir() string { return s.tree.Dir() }

// FS returns the files, as an fs.StatFS, fs.ReadDirFS and fs.ReadLinkFS. No link
// leads outside, and reading a submodule, a Git LFS pointer or ciphertext of
// git-crypt is an error.
func (s *Snapshot) FS() fs.FS { return s.tree }

// Sub returns a folder of s, or all of it for "", as a snapshot of the same
// revision. Each of the two must be closed, in any order.
func (s *Snapshot) Sub(folder string) (*Snapshot, error) {
	name := path.Clean(folder)
	if !fs.ValidPath(name) {
		return nil, fmt.Errorf("cannot use path %q: it must be relative and stay inside the source", folder)
	}
	tree, err := s.tree.Subtree(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, revisionError{fmt.Errorf("cannot use path %q: revision %.12s has no such folder", folder, s.Revision()), s.Revision()}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use path %q: %w", folder, err)
	}
	return &Snapshot{tree: tree}, nil
}

// Close releases the snapshot. It stays in the cache.
func (s *Snapshot) Close() error { return s.tree.Close() }
