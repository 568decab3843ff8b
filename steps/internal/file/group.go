package file

import (
	"context"
	"path"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// maxGroupedSize is where a file's bytes begin to cost more than its syncs.
const maxGroupedSize = 256 << 10

// isIndependent reports whether a write over a file of oldSize can be prepared before the write
// that precedes it is made. A validator, a src on the host and the vetting of the agent's own
// files may all read what that one writes.
func (f *File) isIndependent(host *step.Host, dest string, oldSize int64) bool {
	isOwn := slices.ContainsFunc(host.OwnFiles, func(own string) bool { return hostfs.Within(dest, own) })
	return !isOwn && f.Validator == "" && (f.Src == nil || f.Src.Origin == content.Repo) && oldSize <= maxGroupedSize
}

// isGroupable is step.Change.Groupable.
func (f *File) isGroupable(host *step.Host, oldSize int64) bool {
	if !f.isIndependent(host, f.Dest, oldSize) {
		return false
	}
	_, err := host.FS.Stat(path.Dir(f.Dest))
	return err == nil
}

// addWrite plans the write of a mirrored file, by when its folder exists.
func (t *tree) addWrite(file *File, oldSize int64, write func(context.Context) error) {
	groupable := file.isIndependent(t.host, path.Join(t.dest, t.relative(file.Dest)), oldSize)
	t.work = append(t.work, entryChange{path: file.Dest, apply: write, groupable: groupable})
}

// nextGroup returns the writes that work begins with, or else its first change.
func nextGroup(work []entryChange) []entryChange {
	size := 1
	for size < min(len(work), hostfs.MaxGroup) && work[0].groupable && work[size].groupable {
		size++
	}
	return work[:size]
}

// writeTogether makes as many of writes as it can with shared syncs, and returns how many that is.
func (t *tree) writeTogether(ctx context.Context, writes []entryChange) (int, error) {
	if len(writes) < hostfs.MinGroup || t.host.FS.Journal == nil {
		return 0, nil
	}
	group := t.host.FS.BeginGroup()
	defer group.Close()
	for _, write := range writes {
		if ctx.Err() != nil || write.apply(ctx) != nil {
			break
		}
	}
	return group.Commit()
}
