package gitrepo

import (
	"slices"
	"testing"

	"github.com/hpt-agent/hpt-agent/internal/testing/gittest"
)

func mirrorOf(t *testing.T, address string) Mirror {
	t.Helper()
	url, err := ParseURL(address)
	if err != nil {
		t.Fatal(err)
	}
	return Mirror{Cache: Cache{Dir: t.TempDir()}, Remote: Remote{URL: url}}
}

func historyOf(t *testing.T, mirror Mirror, since string) []Change {
	t.Helper()
	tip, err := mirror.Export(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer tip.Close()
	changes, err := mirror.History(t.Context(), tip.Revision(), since)
	if err != nil {
		t.Fatal(err)
	}
	return changes
}

func TestHistoryFindsTrailersAndReverts(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	head := func(args ...string) string {
		repo.Git(args...)
		return repo.Git("rev-parse", "HEAD")
	}
	fork := repo.Grow(3)
	since := repo.Grow(30)
	bad := repo.Commit(map[string]string{"bad": "x"})
	repo.Git("switch", "-q", "-c", "old", fork)
	side := repo.Commit(map[string]string{"side": "x"})
	repo.Git("commit", "-q", "--allow-empty", "-m", "Hurry\n\nHpt-Rollout: now")
	repo.Git("switch", "-q", "main")
	merge := head("merge", "-q", "--no-ff", "-m", "Merge", "old")
	repo.Git("switch", "-q", "-c", "fix")
	repo.Git("revert", "--no-edit", bad)
	repo.Git("switch", "-q", "main")
	fix := head("merge", "-q", "--no-ff", "-m", "Merge\n\nhpt-rollout: NOW\nSigned-off-by: a", "fix")
	undo := head("revert", "--no-edit", "--reference", side)
	talk := head("commit", "-q", "--allow-empty", "-m", "Explain\n\nHpt-Rollout: now\n\nis the emergency exit.")
	repo.Push()
	want := []Change{
		{Revision: talk},
		{Revision: undo, Reverts: slices.Sorted(slices.Values([]string{side, merge}))},
		{Revision: fix, Now: true, Reverts: []string{bad}},
		{Revision: merge}, {Revision: bad}, {Revision: since},
	}
	for _, address := range []string{repo.Bare, gittest.HTTP(t, repo).URL} {
		got := historyOf(t, mirrorOf(t, address), since)
		if !slices.EqualFunc(got, want, func(a, b Change) bool {
			return a.Revision == b.Revision && a.Now == b.Now && slices.Equal(a.Reverts, b.Reverts)
		}) {
			t.Errorf("from %s:\n got %+v\nwant %+v", address, got, want)
		}
		if tree := repo.Git("rev-parse", since+"^{tree}"); got[len(got)-1].Tree != tree {
			t.Errorf("the last change is %+v, want the tree %s", got[len(got)-1], tree)
		}
	}
}

func TestHistoryIsBoundedAndFetchedOnce(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	server := gittest.HTTP(t, repo)
	server.OnlyV0(true) // so that each fetch is two requests
	root := repo.Grow(1)
	mirror := mirrorOf(t, server.URL)
	wantHistory := func(since string, length, requests int) {
		t.Helper()
		before := server.Requests()
		if got := historyOf(t, mirror, since); len(got) != length || server.Requests()-before != requests {
			t.Fatalf("%d changes for %d requests, want %d for %d", len(got), server.Requests()-before, length, requests)
		}
	}
	wantHistory("", 1, 2)
	last := repo.Grow(MaxHistory + 20)
	wantHistory(last, 1, 2)
	wantHistory(root, MaxHistory, 5)
	wantHistory("", MaxHistory, 1)
	wantHistory(last+"x", MaxHistory, 1)
	repo.Grow(1)
	wantHistory(last, 2, 2)
	wantHistory("", MaxHistory, 1)
}

func TestDescends(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	root := repo.Grow(1)
	middle := repo.Grow(20)
	repo.Git("switch", "-q", "-c", "side", root)
	side := repo.Commit(map[string]string{"side": "x"})
	repo.Git("switch", "-q", "main")
	repo.Git("merge", "-q", "-m", "Merge", "side")
	tip := repo.Grow(20)
	const unknown = "1111111111111111111111111111111111111111"
	mirror := mirrorOf(t, gittest.HTTP(t, repo).URL)
	for _, c := range []struct {
		revision, ancestor string
		want               bool
	}{
		{middle, root, true}, {tip, side[:8], true}, {tip, tip, true},
		{middle, side, false}, {root, tip, false}, {tip, unknown, false}, {unknown, root, false}, {tip, "", false},
	} {
		if got, err := mirror.Descends(t.Context(), c.revision, c.ancestor); err != nil || got != c.want {
			t.Errorf("%+v: got %t (%v)", c, got, err)
		}
	}
}
