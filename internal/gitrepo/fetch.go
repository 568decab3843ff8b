package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// maxHaves keeps a request small enough to be written before any reply is read.
const maxHaves = 256

type request struct {
	wants    []plumbing.Hash
	haves    []plumbing.Hash
	shallows []plumbing.Hash
	depth    int
	// deepen asks for the history behind commits that are already there.
	deepen bool
}

// Fetch brings target into repo, with depth commits of history, or all of it
// for 0 or when the remote cannot cut it. It moves no ref, and returns the
// commit. After a failure or a kill, repo is as it was.
func (s *Session) Fetch(ctx context.Context, repo *Repository, target Target, depth int) (plumbing.Hash, error) {
	wanted := cmp.Or(s.listing.refs[target.Ref], target.Commit)
	if commit, err := repo.find(target); err == nil && (wanted.IsZero() || repo.Has(wanted)) {
		return commit, nil
	}
	if err := s.bring(ctx, repo, target, request{depth: depth}); err != nil {
		return plumbing.ZeroHash, s.remote.scrub(err)
	}
	return repo.find(target)
}

// bring asks for target by its name if it can, and otherwise searches all history.
func (s *Session) bring(ctx context.Context, repo *Repository, target Target, req request) error {
	if wanted := cmp.Or(s.listing.refs[target.Ref], target.Commit); !wanted.IsZero() && s.listing.serves(wanted) {
		req.wants = []plumbing.Hash{wanted}
		err := s.transfer(ctx, repo, req)
		if !errors.Is(err, errDeclined) || s.listing.lists(wanted) {
			return err
		}
		// Version 2 does not say whether a server hands out commits that no ref names.
		if err := s.redial(ctx); err != nil {
			return err
		}
	}
	if err := s.listTips(ctx); err != nil {
		return err
	}
	return s.transfer(ctx, repo, request{wants: s.listing.tips(), deepen: req.deepen})
}

// redial replaces a connection whose server has hung up.
func (s *Session) redial(ctx context.Context) error {
	peer, err := s.remote.dial(ctx)
	if err != nil {
		return err
	}
	_ = s.peer.Close()
	s.peer, s.listing.hasTips = peer, false
	return nil
}

func (s *Session) transfer(ctx context.Context, repo *Repository, req request) error {
	if len(req.wants) == 0 {
		return errEmpty
	}
	refs, err := repo.Refs()
	if err != nil {
		return err
	}
	// Tags sort last, so they are the first to be left out.
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		if hash := refs[name]; len(req.haves) < maxHaves && !slices.Contains(req.haves, hash) && repo.Has(hash) {
			req.haves = append(req.haves, hash)
		}
	}
	if req.shallows, err = repo.Shallows(); err != nil {
		return err
	}
	if req.depth == 0 && len(req.shallows) > 0 && (len(req.wants) > 1 || req.deepen) {
		req.depth = wholeHistory // what is searched for may lie behind the edge
	}
	pack, err := repo.newIncomingPack()
	if err != nil {
		return err
	}
	defer pack.discard()
	if err := s.peer.send(ctx, req, pack); err != nil {
		return err
	}
	return pack.publish()
}

// wholeHistory is the depth that git takes for "no limit".
const wholeHistory = 1<<31 - 1

func (l *listing) serves(hash plumbing.Hash) bool { return l.anyCommit || l.lists(hash) }

func (l *listing) lists(hash plumbing.Hash) bool {
	return slices.Contains(slices.Collect(maps.Values(l.refs)), hash)
}

func (l *listing) tips() []plumbing.Hash {
	var tips []plumbing.Hash
	for name, hash := range l.refs {
		if name == "HEAD" || strings.HasPrefix(name, BranchPrefix) || strings.HasPrefix(name, TagPrefix) {
			tips = append(tips, hash)
		}
	}
	return tips
}

// find returns the commit of a target that r holds.
func (r *Repository) find(target Target) (plumbing.Hash, error) {
	if target.abbreviation != "" {
		return r.Expand(target.abbreviation)
	}
	if !r.Has(target.Commit) {
		return plumbing.ZeroHash, noCommit(target.Commit.String())
	}
	return r.peel(target.Commit)
}

func noCommit(name string) error {
	return fmt.Errorf("the repository has no commit %s; push it, or change ref", name)
}
