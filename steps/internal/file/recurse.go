package file

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A recursion gives the owner and modes to a folder's entries, whoever made them.
type recursion struct {
	filePerms *step.Perms
	// applied says that the step has made its change in this run. What programs have
	// written since then is for the next run, or a busy folder would never be converged.
	// Until it is settled, what belongs to the agent's user may be a later step's work.
	applied, settled bool
}

// fixedPerms returns the mode that recurse gives a type of entry, or nil.
func (t *tree) fixedPerms(kind fs.FileMode) *uint32 {
	switch {
	case t.recursion == nil:
		return nil
	case kind == fs.ModeDir:
		return (*uint32)(t.access.Perms)
	}
	return (*uint32)(t.recursion.filePerms)
}

// recurse plans an entry that is not in src, and all that is in it.
func (t *tree) recurse(ctx context.Context, name string) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	have, err := t.host.FS.Lstat(name)
	if err != nil || have.Type != 0 && have.Type != fs.ModeDir {
		return unlessGone(err)
	}
	meta := t.owner
	meta.Perms = t.fixedPerms(have.Type)
	differs := meta.Over(have) != have && (!t.recursion.applied || !t.recursion.settled && have.UID == os.Geteuid())
	if !differs && have.Type != fs.ModeDir {
		return nil
	}
	if spared, err := t.recursionSpares(name); spared || err != nil {
		return unlessGone(err)
	}
	if differs {
		diffs, err := t.access.diffs(t.host, have, meta.Over(have))
		if err != nil {
			return err
		}
		t.addDiff(name, merge(step.Diff{}, diffs))
		t.addWork(name, func(context.Context) error { return unlessGone(t.setAndVerify(name, have, meta)) })
	}
	if have.Type != fs.ModeDir {
		return nil
	}
	return unlessGone(t.compare(ctx, name, nil, true))
}

// setAndVerify notices a file system that ignores the change, which a later check could not
// tell from a program's new file.
func (t *tree) setAndVerify(name string, have hostfs.Info, meta hostfs.Meta) error {
	if err := t.host.SetMeta(name, have, meta); err != nil {
		return err
	}
	now, err := t.host.FS.Lstat(name)
	if err == nil && now == have {
		return fmt.Errorf("cannot change the owner or mode of %s: its file system ignores that", name)
	}
	return err
}

func (t *tree) recursionSpares(name string) (bool, error) {
	if path.Base(name) == ".ssh" || hostfs.IsAside(name) {
		return true, nil
	}
	// A path that a step only edits or leaves behind has no owner or mode of its own.
	thing := step.Thing{Type: step.PathThing, Name: path.Join(t.dest, t.relative(name))}
	if t.declared().exact[name] && (t.host.ClaimedBy(thing) != nil || !slices.Contains(t.host.Declared(), thing)) {
		return true, nil
	}
	return t.host.FS.IsMount(name)
}

// unlessGone allows for the programs that work in the folder meanwhile.
func unlessGone(err error) error {
	if hostfs.IsAbsent(err) {
		return nil
	}
	return err
}
