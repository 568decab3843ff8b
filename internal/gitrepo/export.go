package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Export returns the tree that the ref has on the remote now. If that is cached
// it costs one ref listing, or nothing for a commit, and writes nothing.
func (m Mirror) Export(ctx context.Context) (tree *Tree, err error) {
	if commit, ok := Pinned(m.Ref); ok && m.Admit == nil {
		if tree, err := m.Cache.Open(commit.String()); err == nil {
			return tree, nil
		}
	}
	err = m.withRepair(ctx, func(folder string) (err error) {
		tree, err = m.export(ctx, folder)
		return err
	})
	return treeOrError(tree, err)
}

// ExportPast returns the tree of a commit that History has listed.
func (m Mirror) ExportPast(ctx context.Context, revision string) (tree *Tree, err error) {
	if m.Admit == nil {
		if tree, err := m.Cache.Open(revision); err == nil {
			return tree, nil
		}
	}
	commit := plumbing.NewHash(revision)
	err = m.use(ctx, func(open *openMirror) error {
		err := open.deepenUntil(ctx, historyDepths(), func() (bool, error) { return open.repo.Has(commit), nil })
		if err == nil {
			tree, err = open.take(ctx, &Candidate{mirror: open, commit: commit})
		}
		return err
	})
	return treeOrError(tree, err)
}

func treeOrError(tree *Tree, err error) (*Tree, error) {
	if err != nil && tree != nil {
		return nil, errors.Join(err, tree.Close())
	}
	return tree, err
}

func (m Mirror) export(ctx context.Context, folder string) (*Tree, error) {
	last := m.Cache.lastRevision(folder)
	if commit, ok := Pinned(m.Ref); ok && commit.String() == last {
		open, err := m.open(folder, false)
		if err != nil {
			return nil, err
		}
		defer open.repo.Close()
		return open.take(ctx, &Candidate{mirror: open, commit: commit})
	}
	session, err := m.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	target, err := session.Resolve()
	if err != nil {
		return nil, err
	}
	unchanged := last == target.Commit.String() || (target.abbreviation != "" && strings.HasPrefix(last, target.abbreviation))
	if unchanged && m.Admit == nil {
		if tree, err := m.Cache.openTree(last); err == nil {
			return tree, nil
		}
	}
	// Trim follows only a pull that succeeds, and refused commits take room too.
	open, err := m.open(folder, last == "" || !unchanged && m.Cache.isTooLarge(folder))
	if err != nil {
		return nil, err
	}
	defer open.repo.Close()
	candidate, err := open.advance(ctx, session, target)
	if err != nil {
		return nil, maybeCorrupt(err)
	}
	return open.take(ctx, candidate)
}

// advance fetches target. HEAD moves even if that is then refused, so that it
// is not fetched again.
func (m *openMirror) advance(ctx context.Context, session *Session, target Target) (*Candidate, error) {
	commit, err := session.Fetch(ctx, m.repo, target, 1)
	if err != nil {
		return nil, err
	}
	candidate := &Candidate{mirror: m, commit: commit}
	if name, ok := strings.CutPrefix(target.Ref, TagPrefix); ok && session.listing.refs[target.Ref] != commit {
		candidate.tag, candidate.tagName = session.listing.refs[target.Ref], name
	}
	if _, head, err := m.repo.Head(); err != nil || head == commit {
		return candidate, err
	}
	return candidate, m.repo.SetHead("", commit)
}

func (m *openMirror) take(ctx context.Context, candidate *Candidate) (*Tree, error) {
	if m.Admit != nil {
		if err := m.Admit(ctx, candidate); err != nil {
			return nil, err
		}
	}
	tree, err := m.Cache.openTree(candidate.Revision())
	if err != nil {
		tree, err = m.Cache.extract(ctx, m.repo, candidate.commit)
	}
	return tree, maybeCorrupt(err)
}

// restore rebuilds a revision from any mirror that has it, or returns nil.
func (c Cache) restore(revision string) *Tree {
	commit, ok := Pinned(revision)
	if !ok {
		return nil
	}
	for repo := range c.mirrors() {
		if tree, err := c.extract(context.Background(), repo, commit); err == nil {
			return tree
		}
	}
	return nil
}

// mirrors opens each one that can be opened, for the length of its turn.
func (c Cache) mirrors() iter.Seq[*Repository] {
	return func(yield func(*Repository) bool) {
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
			more := yield(repo)
			if _ = repo.Close(); !more {
				return
			}
		}
	}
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
		return draft.AddFile(entry.Path, entry.Mode == filemode.Executable, content)
	})
}
