package file

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// maxTreeDiffs keeps a report small. The rest are in the last one's patch.
const maxTreeDiffs = 50

// A tree works out, entry by entry, what a directory's contents need.
type tree struct {
	host *step.Host
	// dest is the folder as the config has it, and root its real path if it exists.
	dest, root string
	purge      bool
	// absent says that the folder itself is to go.
	absent bool
	// sensitive says that the files are to be kept from others, and closesRoot that the
	// step's perms will do that.
	sensitive, closesRoot bool
	access                Access
	owner                 hostfs.Meta
	// recursion is nil without recurse.
	recursion *recursion

	diffs []step.Diff
	// work is in the order in which it must be done.
	work []entryChange
}

type entryChange struct {
	path  string
	apply func(context.Context) error
	// groupable says that it is a write which may share its syncs with its neighbours.
	groupable bool
}

func (t *tree) addWork(name string, apply func(context.Context) error) {
	t.work = append(t.work, entryChange{path: name, apply: apply})
}

// relative returns name without the root: "/a/b", or "" for the root itself.
func (t *tree) relative(name string) string {
	return strings.TrimPrefix(name, strings.TrimSuffix(t.root, "/"))
}

func (t *tree) addDiff(name string, diff step.Diff) {
	diff.Field = "." + t.relative(name)
	if name == t.root {
		diff.Field = "dest"
	}
	t.diffs = append(t.diffs, diff)
}

// compare plans the contents of folder. wanted is sorted by name.
func (t *tree) compare(ctx context.Context, folder string, wanted []srcEntry, exists bool) error {
	for _, want := range wanted {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := t.mirror(ctx, path.Join(folder, want.name), want, exists); err != nil {
			return err
		}
	}
	if !t.purge && t.recursion == nil || !exists {
		return nil
	}
	names, err := t.host.FS.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, name := range names {
		if _, found := slices.BinarySearchFunc(wanted, name, func(e srcEntry, name string) int { return cmp.Compare(e.name, name) }); found {
			continue
		}
		if t.purge {
			_, err = t.planRemoval(ctx, path.Join(folder, name))
		} else {
			err = t.recurse(ctx, path.Join(folder, name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// change returns the step's whole change: first own, that to the folder itself, then the entries'.
func (t *tree) change(own step.Change) step.Change {
	if len(t.work) == 0 {
		return own
	}
	touches := make([]step.Thing, len(t.work))
	for i, change := range t.work {
		touches[i] = step.Thing{Type: step.PathThing, Name: path.Join(t.dest, t.relative(change.path))}
	}
	return step.Change{
		Action:  cmp.Or(own.Action, step.Update),
		Touches: touches,
		Diffs:   append(own.Diffs, limitDiffs(t.diffs)...),
		Apply: func(ctx context.Context) error {
			if own.Apply == nil {
				return t.apply(ctx)
			}
			if err := own.Apply(ctx); err != nil {
				return err
			}
			return step.Touched(t.apply(ctx))
		},
	}
}

func (t *tree) apply(ctx context.Context) error {
	if vet := t.host.Vet; vet != nil {
		// Entries have real paths, but Vet knows the agent's files by the paths that configs use.
		t.host.Vet = func(name, staged string) error { return vet(path.Join(t.dest, t.relative(name)), staged) }
		defer func() { t.host.Vet = vet }()
	}
	defer t.limitWarnings()()
	return t.host.FS.WithoutLinks(t.root, func() error {
		for done := 0; done < len(t.work); {
			made, err := t.applyEach(ctx, nextGroup(t.work[done:]))
			done += made
			if err != nil && done > 0 {
				return step.Touched(err)
			}
			if err != nil {
				return err
			}
		}
		if t.purge {
			t.host.FS.MarkPurged(t.root)
		}
		return nil
	})
}

// applyEach returns how many of changes it has made.
func (t *tree) applyEach(ctx context.Context, changes []entryChange) (made int, err error) {
	if made, err = t.writeTogether(ctx, changes); err != nil {
		return made, err
	}
	for _, change := range changes[made:] {
		if err := context.Cause(ctx); err != nil {
			return made, err
		}
		if err := change.apply(ctx); err != nil {
			return made, err
		}
		made++
	}
	return made, nil
}

// limitWarnings passes on only the first warnings until end is called, since a purge
// may set thousands of files aside.
func (t *tree) limitWarnings() (end func()) {
	warn, count := t.host.Warn, 0
	t.host.Warn = func(message string) {
		if count++; count <= maxTreeDiffs {
			warn(message)
		}
	}
	return func() {
		if t.host.Warn = warn; count > maxTreeDiffs {
			warn(fmt.Sprintf("%d more files could not be backed up, and are kept in the same way", count-maxTreeDiffs))
		}
	}
}

func limitDiffs(diffs []step.Diff) []step.Diff {
	if len(diffs) <= maxTreeDiffs {
		return diffs
	}
	rest := diffs[maxTreeDiffs:]
	return append(diffs[:maxTreeDiffs:maxTreeDiffs], step.Diff{
		Field: "entries",
		To:    fmt.Sprintf("%d more changes", len(rest)),
		Patch: func(bool) string {
			var list strings.Builder
			for _, diff := range rest {
				fmt.Fprintf(&list, " %q: %s -> %s\n", diff.Field, cmp.Or(diff.From, "absent"), diff.To)
			}
			return list.String()
		},
	})
}
