package gitrepo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/config"
)

const (
	lfsSignature      = "version https://git-lfs.github.com/spec/v1"
	maxLFSPointerSize = 1024
)

// Export returns the tree that ref has on the remote now. If that is cached it
// costs one ref listing, or nothing for a commit, and writes nothing.
func (c Cache) Export(ctx context.Context, remote Remote, ref string) (*Tree, error) {
	mirror := mirrorName(remote.URL, ref)
	if commit, ok := Pinned(ref); ok {
		if tree, err := c.Open(commit.String()); err == nil {
			return tree, nil
		}
	}
	hadMirror := c.lastRevision(mirror) != ""
	tree, err := c.export(ctx, remote, ref, mirror)
	if !hadMirror || !errors.As(err, new(mirrorError)) || ctx.Err() != nil || errors.Is(err, ErrUnreachable) {
		return tree, err
	}
	return c.exportAfresh(ctx, remote, ref, mirror)
}

// exportAfresh gives up the old mirror only once a new one has done better.
func (c Cache) exportAfresh(ctx context.Context, remote Remote, ref, mirror string) (*Tree, error) {
	temp := TempName()
	oldPath, newPath := filepath.Join(c.Dir, mirror), filepath.Join(c.Dir, temp)
	defer func() { _ = os.RemoveAll(newPath) }() // Trim takes what this leaves
	tree, err := c.export(ctx, remote, ref, temp)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.RemoveAll(oldPath), os.Rename(newPath, oldPath)); err != nil {
		_ = tree.Close()
		return nil, fmt.Errorf("cannot replace the damaged cache: %w", err)
	}
	return tree, nil
}

// A mirrorError is a failure that damage to the mirror could have caused.
type mirrorError struct{ error }

func (e mirrorError) Unwrap() error { return e.error }

func mirrorName(url URL, ref string) string {
	digest := sha256.Sum256([]byte(url.String() + "\x00" + ref))
	return fmt.Sprintf("%s/%x", mirrorsDir, digest[:12])
}

// lastRevision reads a mirror's HEAD, which is detached at its last export.
func (c Cache) lastRevision(mirror string) string {
	if text := strings.TrimSpace(readOptional(filepath.Join(c.Dir, mirror, "HEAD"))); plumbing.IsHash(text) {
		return text
	}
	return ""
}

func (c Cache) export(ctx context.Context, remote Remote, ref, mirror string) (*Tree, error) {
	session, err := remote.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	target, err := session.Resolve(ref)
	if err != nil {
		return nil, err
	}
	last := c.lastRevision(mirror)
	if last == target.Commit.String() || (target.abbreviation != "" && strings.HasPrefix(last, target.abbreviation)) {
		if tree, err := c.openTree(last); err == nil {
			return tree, nil
		}
	}
	repo, err := c.openMirror(mirror, last == "")
	if err != nil {
		return nil, mirrorError{err}
	}
	defer repo.Close()
	tree, err := c.advance(ctx, session, repo, target)
	if err != nil {
		return nil, mirrorError{err}
	}
	return tree, nil
}

func (c Cache) advance(ctx context.Context, session *Session, repo *Repository, target Target) (*Tree, error) {
	commit, err := session.Fetch(ctx, repo, target, 1)
	if err != nil {
		return nil, err
	}
	tree, err := c.openTree(commit.String())
	if err != nil {
		if tree, err = c.extract(ctx, repo, commit); err != nil {
			return nil, err
		}
	}
	if err := repo.SetHead("", commit); err != nil {
		_ = tree.Close()
		return nil, err
	}
	return tree, nil
}

// openMirror with afresh first discards whatever has the mirror's name.
func (c Cache) openMirror(mirror string, afresh bool) (*Repository, error) {
	path := filepath.Join(c.Dir, mirror)
	if afresh {
		if err := errors.Join(os.RemoveAll(path), os.MkdirAll(path, 0o700)); err != nil {
			return nil, err
		}
	}
	dir, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	if afresh {
		err = Init(dir, config.New().SetOption("core", "", "bare", "true"))
	}
	if err := errors.Join(err, RemoveLeftovers(dir)); err != nil {
		return nil, err
	}
	return Open(dir)
}

// restore rebuilds a revision from any mirror that has it, or returns nil.
func (c Cache) restore(revision string) *Tree {
	commit, ok := Pinned(revision)
	if !ok {
		return nil
	}
	for _, name := range c.list(mirrorsDir) {
		dir, err := os.OpenRoot(filepath.Join(c.Dir, mirrorsDir, name))
		if err != nil {
			continue
		}
		repo, err := Open(dir)
		_ = dir.Close()
		if err != nil {
			continue
		}
		tree, err := c.extract(context.Background(), repo, commit)
		_ = repo.Close()
		if err == nil {
			return tree
		}
	}
	return nil
}

func (c Cache) extract(ctx context.Context, repo *Repository, commit plumbing.Hash) (*Tree, error) {
	entries, err := repo.Entries(commit)
	if err != nil {
		return nil, err
	}
	return c.Build(commit.String(), func(draft *Draft) error {
		for _, entry := range entries {
			if err := errors.Join(ctx.Err(), extractEntry(repo, entry, draft)); err != nil {
				return fmt.Errorf("cannot extract %q: %w", entry.Path, err)
			}
		}
		return nil
	})
}

func extractEntry(repo *Repository, entry Entry, draft *Draft) error {
	if entry.Mode == filemode.Submodule {
		draft.absent[entry.Path] = "it is a git submodule, which is not fetched; commit its files, or declare it as [git.NAME]"
		return draft.AddFolder(entry.Path)
	}
	if entry.Mode == filemode.Symlink {
		target, err := repo.SmallBlob(entry.Hash)
		if err != nil {
			return err
		}
		return draft.AddLink(entry.Path, target)
	}
	return repo.UseBlob(entry.Hash, func(content *io.SectionReader) error {
		if isLFSPointer(content) {
			draft.absent[entry.Path] = "it is a Git LFS pointer, and LFS content is not fetched; commit the file itself, or keep it in a bucket"
		}
		return draft.AddFile(entry.Path, entry.Mode == filemode.Executable, content)
	})
}

func isLFSPointer(content *io.SectionReader) bool {
	if content.Size() >= maxLFSPointerSize {
		return false
	}
	text := make([]byte, content.Size())
	_, _ = content.ReadAt(text, 0) // this small, it is in memory
	return strings.HasPrefix(string(text), lfsSignature) && strings.Contains(string(text), "\noid sha256:")
}
