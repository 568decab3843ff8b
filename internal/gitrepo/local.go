package gitrepo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

// A localPeer reads a repository on this host directly.
type localPeer struct {
	repo *Repository
}

func openLocalPeer(path string) (*localPeer, error) {
	dir, err := os.OpenRoot(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &transfer.Outage{Cause: err}
	}
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	repo, err := Open(dir)
	if err != nil {
		return nil, err
	}
	return &localPeer{repo: repo}, nil
}

func (p *localPeer) Close() error { return p.repo.Close() }

func (p *localPeer) list(_ context.Context, names []string) (*listing, error) {
	var refs map[string]plumbing.Hash
	var err error
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, "/") }) {
		refs, err = p.repo.Refs()
	} else {
		refs, err = p.repo.namedRefs(names)
	}
	if err != nil {
		return nil, err
	}
	branch, _, err := p.repo.Head()
	if err != nil {
		return nil, err
	}
	return &listing{refs: refs, headBranch: branch, anyCommit: true, peel: func(name string) (plumbing.Hash, error) {
		if strings.HasPrefix(name, BranchPrefix) {
			return refs[name], nil
		}
		return p.repo.peel(refs[name])
	}}, nil
}

func (p *localPeer) send(ctx context.Context, req request, pack *incomingPack) error {
	p.repo.scratch = pack.repo.scratch
	edge, err := p.repo.Shallows()
	if err != nil {
		return err
	}
	c := copier{from: p.repo, pack: pack, fromEdge: edge, intoEdge: req.shallows, deepen: req.deepen || req.depth == wholeHistory}
	var tips []plumbing.Hash
	for _, want := range req.wants {
		if !p.repo.Has(want) {
			return noCommit(want.String())
		}
		// A tag may name a tree or a blob, which has no history to copy.
		if commit, err := p.repo.peel(want); err == nil {
			tips = append(tips, commit)
		} else if !errors.Is(err, errNotCommit) {
			return err
		}
	}
	if err := c.history(ctx, tips, req.depth); err != nil {
		return err
	}
	refs, err := p.repo.Refs()
	if err != nil {
		return err
	}
	// What was asked for comes too, though its ref has moved since, or is no tag.
	for _, hash := range slices.Concat(req.wants, (&listing{refs: refs}).tips()) {
		if commit, err := p.repo.peel(hash); err == nil && c.has(commit) {
			if err := c.tag(hash); err != nil {
				return err
			}
		}
	}
	return nil
}
