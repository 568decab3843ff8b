package gitrepo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// MaxHistory is the most changes that History returns.
const MaxHistory = 250

const (
	historyMetadata = "history.json"
	// maxMergeDepth is how far back the start of a merged branch is looked for.
	maxMergeDepth = 1024
	// maxMerged bounds the commits that are read on all merged branches together.
	maxMerged = 10_000
)

func historyDepths() []int { return []int{16, MaxHistory, maxMergeDepth} }

// A Change is one step in the first-parent history of a ref.
type Change struct {
	Revision string `json:"revision"`
	// Tree is the same for two commits that hold the same files.
	Tree string `json:"tree"`
	// Now says that the commit itself has the trailer "Hpt-Rollout: now".
	Now bool `json:"now,omitempty"`
	// Reverts lists the commits that it reverts, or that a commit which it merges
	// does. With a commit that came in by an earlier merge, it lists that merge.
	Reverts []string `json:"reverts,omitempty"`
}

type cachedHistory struct {
	Changes []Change `json:"changes"`
	// Whole says that no call can have more.
	Whole bool `json:"whole"`
}

// History lists tip and its first parents, newest first. It ends with since, or
// else at the root or after MaxHistory. Asking again needs no network.
func (m Mirror) History(ctx context.Context, tip, since string) ([]Change, error) {
	commit, ok := Pinned(tip)
	if !ok {
		return nil, fmt.Errorf("%q is not a commit", tip)
	}
	noted, _ := ReadMetadata[cachedHistory](m.Cache, historyMetadata)
	if len(noted.Changes) > 0 && noted.Changes[0].Revision == tip {
		if at := slices.IndexFunc(noted.Changes, func(c Change) bool { return c.Revision == since }); at >= 0 {
			return noted.Changes[:at+1], nil
		} else if noted.Whole {
			return noted.Changes, nil
		}
	}
	var walk *historyWalk
	err := m.use(ctx, func(open *openMirror) error {
		return open.deepenUntil(ctx, historyDepths(), func() (bool, error) {
			walk = &historyWalk{repo: open.repo, owner: map[plumbing.Hash]plumbing.Hash{}}
			err := walk.run(commit, since)
			return !walk.cut, err
		})
	})
	switch {
	case err != nil:
		return nil, err
	case len(walk.changes) == 0:
		return nil, fmt.Errorf("commit %.12s is no longer on the ref", tip)
	}
	whole := walk.changes[len(walk.changes)-1].Revision != since
	return walk.changes, WriteMetadata(m.Cache, historyMetadata, cachedHistory{Changes: walk.changes, Whole: whole})
}

type historyWalk struct {
	repo    *Repository
	changes []Change
	// owner maps a commit to the first-parent commit that brought it in.
	owner  map[plumbing.Hash]plumbing.Hash
	merged int
	// cut says that a commit which matters is not here.
	cut bool
}

func (w *historyWalk) run(tip plumbing.Hash, since string) error {
	line, end, err := w.firstParents(tip, MaxHistory, since)
	if err != nil {
		return err
	}
	w.cut = !end.IsZero() && !w.repo.Has(end) && len(line) < MaxHistory && (len(line) == 0 || line[len(line)-1].Hash.String() != since)
	if slices.ContainsFunc(line, func(c *object.Commit) bool { return len(c.ParentHashes) > 1 }) {
		// A merged branch ends where it meets the line, which may be further back.
		if _, _, err := w.firstParents(end, maxMergeDepth, ""); err != nil {
			return err
		}
	}
	w.changes = make([]Change, len(line))
	for i, commit := range slices.Backward(line) {
		messages, err := w.mergedMessages(commit)
		if err != nil {
			return err
		}
		w.changes[i] = Change{Revision: commit.Hash.String(), Tree: commit.TreeHash.String(), Now: hasRolloutTrailer(commit.Message)}
		for _, message := range append(messages, commit.Message) {
			for _, name := range revertedIn(message) {
				w.changes[i].Reverts = append(w.changes[i].Reverts, w.reverted(name, commit.Hash)...)
			}
		}
		slices.Sort(w.changes[i].Reverts)
		w.changes[i].Reverts = slices.Compact(w.changes[i].Reverts)
	}
	return nil
}

// firstParents reads up to limit commits, and none after last. It also returns
// the commit that would come next, which is zero after the root.
func (w *historyWalk) firstParents(from plumbing.Hash, limit int, last string) (line []*object.Commit, next plumbing.Hash, err error) {
	for next = from; !next.IsZero(); {
		w.owner[next] = next
		if len(line) == limit || !w.repo.Has(next) || len(line) > 0 && line[len(line)-1].Hash.String() == last {
			break
		}
		commit, err := w.repo.commit(next)
		if err != nil {
			return nil, next, err
		}
		line, next = append(line, commit), plumbing.ZeroHash
		if len(commit.ParentHashes) > 0 {
			next = commit.ParentHashes[0]
		}
	}
	return line, next, nil
}

// mergedMessages returns those of the commits that merge brings in. Older
// merges must have had their turn.
func (w *historyWalk) mergedMessages(merge *object.Commit) (messages []string, err error) {
	for queue := slices.Clone(merge.ParentHashes); len(queue) > 0 && w.merged < maxMerged; queue = queue[1:] {
		hash := queue[0]
		if _, seen := w.owner[hash]; seen {
			continue
		}
		if !w.repo.Has(hash) {
			w.cut = true
			continue
		}
		commit, err := w.repo.commit(hash)
		if err != nil {
			return nil, err
		}
		w.owner[hash] = merge.Hash
		w.merged++
		messages, queue = append(messages, commit.Message), append(queue, commit.ParentHashes...)
	}
	return messages, nil
}

// reverted returns what is undone when a commit of the change by reverts name.
func (w *historyWalk) reverted(name string, by plumbing.Hash) []string {
	commit, ok := Pinned(name)
	if !ok {
		for hash := range w.owner {
			if strings.HasPrefix(hash.String(), name) {
				commit, ok = hash, true
			}
		}
	}
	switch owner, known := w.owner[commit]; {
	case !ok, owner == by:
		return nil
	case known:
		return []string{commit.String(), owner.String()}
	}
	return []string{commit.String()}
}
