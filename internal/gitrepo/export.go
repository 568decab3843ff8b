package gitrepo

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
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
	spent := last != "" && !unchanged && m.Cache.isTooLarge(folder)
	if spent {
		m.Cache.unshare()
	}
	open, err := m.open(folder, last == "" || spent)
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
	_ = m.repo.mergeSmallPacks() // at worst, the mirror is fetched afresh once it has too many
	return candidate, m.repo.SetHead("", commit)
}

func (m *openMirror) take(ctx context.Context, candidate *Candidate) (*Tree, error) {
	if m.Admit != nil {
		if err := m.Admit(ctx, candidate); err != nil {
			return nil, err
		}
	}
	tree, err := m.Cache.openTree(candidate.Revision())
	if errors.Is(err, fs.ErrNotExist) {
		tree, err = m.Cache.extractShared(ctx, m.repo, candidate.commit)
	} else if err != nil {
		// What has written into this tree may do so again, and must not reach another.
		tree, err = m.Cache.extract(ctx, m.repo, candidate.commit, donor{})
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
		if tree, err := c.extract(context.Background(), repo, commit, donor{}); err == nil {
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
