package gitrepo

import (
	"context"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// proofDepths are the steps in which history is fetched to settle a descent.
func proofDepths() []int { return []int{16, 256, 4096, wholeHistory} }

// Descends reports whether revision is ancestor, which may be abbreviated, or
// descends from it. A revision that is not on the ref descends from nothing.
func (m Mirror) Descends(ctx context.Context, revision, ancestor string) (descends bool, err error) {
	commit, ok := Pinned(revision)
	if !ok || !plumbing.IsHash(ancestor) && !MayAbbreviate(ancestor) {
		return false, nil
	}
	err = m.use(ctx, func(open *openMirror) (err error) {
		descends, err = open.descends(ctx, commit, strings.ToLower(ancestor))
		return err
	})
	return descends, err
}

// Shares reports whether revision has an ancestor in common with other, as far as the
// history of other is here. It fetches that of revision.
func (m Mirror) Shares(ctx context.Context, revision, other string) (shares bool, err error) {
	commit, ok := Pinned(revision)
	otherCommit, otherOK := Pinned(other)
	if !ok || !otherOK {
		return false, nil
	}
	err = m.use(ctx, func(open *openMirror) error {
		return open.deepenUntil(ctx, proofDepths(), func() (bool, error) {
			behind := map[plumbing.Hash]bool{}
			if _, _, err := open.repo.search(ctx, behind, func(plumbing.Hash) bool { return false }, otherCommit); err != nil {
				return true, err
			}
			found, cut, err := open.repo.search(ctx, map[plumbing.Hash]bool{}, func(hash plumbing.Hash) bool { return behind[hash] }, commit)
			shares = found
			return found || !cut, err
		})
	})
	return shares, err
}

func (m *openMirror) descends(ctx context.Context, commit plumbing.Hash, ancestor string) (found bool, err error) {
	isAncestor := func(hash plumbing.Hash) bool { return strings.HasPrefix(hash.String(), ancestor) }
	err = m.deepenUntil(ctx, proofDepths(), func() (bool, error) {
		var cut bool
		if found, cut, err = m.repo.search(ctx, map[plumbing.Hash]bool{}, isAncestor, commit); found || !cut || err != nil {
			return true, err
		}
		// What lies behind the ancestor cannot lead to it. That settles a rewind or
		// an amended commit without the rest of the history.
		behind := map[plumbing.Hash]bool{}
		if full, ok := Pinned(ancestor); ok {
			if _, _, err := m.repo.search(ctx, behind, func(plumbing.Hash) bool { return false }, full); err != nil {
				return true, err
			}
		}
		_, cut, err = m.repo.search(ctx, behind, isAncestor, commit)
		return !cut, err
	})
	return found, err
}
