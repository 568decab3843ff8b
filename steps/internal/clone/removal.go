package clone

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A removal takes away a clone, if all that is in it can be had again.
type removal struct {
	dest, user string
	// pruning only warns of a clone that cannot go, where absent fails.
	pruning bool
}

func prune(orphan step.Orphan) step.Step {
	if !orphan.Created {
		return nil
	}
	return &removal{dest: orphan.Thing.Name, user: orphan.Note, pruning: true}
}

// Check implements step.Step.
func (r *removal) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	have, err := host.FS.Lstat(r.dest)
	switch {
	case hostfs.IsAbsent(err):
		return step.Change{}, nil
	case errors.Is(err, hostfs.ErrUntrustedLink):
		return r.keep(host, err.Error())
	case err != nil:
		return step.Change{}, err
	case have.Type != fs.ModeDir:
		return r.keep(host, "it is "+have.What())
	}
	names, err := host.FS.ReadDir(r.dest)
	if err != nil || r.isEmptyMount(host, names) {
		return step.Change{}, err
	}
	change := step.Change{Action: step.Remove, Diffs: []step.Diff{{Field: "dest", From: "an empty folder"}}, Apply: func(context.Context) error { return r.removeFolder(host) }}
	if len(names) == 0 {
		return change, nil
	}
	j := &job{Dest: r.dest, Remove: true, Declared: declaredBelow(host, r.dest)}
	if j.User, err = otherUser(ctx, host, r.user); errors.Is(err, step.ErrMissing) {
		return r.keep(host, "its user "+r.user+" is gone, and root does not work in another's clone")
	} else if err != nil {
		return step.Change{}, err
	}
	found, err := j.check(ctx, host)
	if err != nil {
		return step.Change{}, r.failure(err)
	}
	if found.KeepReason != "" {
		return r.keep(host, found.KeepReason)
	}
	change.Diffs[0].From = "a clone"
	change.Apply = func(ctx context.Context) error {
		if _, err := j.applyWithBackups(ctx, host); err != nil {
			return r.failure(err)
		}
		return errors.Join(r.removeFolder(host), turn.Memo.Set(followedKey(r.dest), ""))
	}
	return change, nil
}

// isEmptyMount reports whether dest, which holds names, is the top of a file system
// with nothing in it. Not every file system has a lost+found.
func (r *removal) isEmptyMount(host *step.Host, names []string) bool {
	mounted, _ := host.FS.IsMount(r.dest) // Remove reports any fault
	return mounted && len(names) == 0 || slices.Equal(names, []string{"lost+found"})
}

func (r *removal) removeFolder(host *step.Host) error {
	if names, _ := host.FS.ReadDir(r.dest); r.isEmptyMount(host, names) { // Remove reports any fault
		return nil
	}
	return host.FS.Remove(r.dest)
}

func (r *removal) keep(host *step.Host, why string) (step.Change, error) {
	if !r.pruning {
		return step.Change{}, r.failure(errors.New(why + "; save what you need, and remove it by hand"))
	}
	host.Warn(fmt.Sprintf("the clone in %s stays: %s", r.dest, why))
	return step.Change{}, nil
}

func (r *removal) failure(err error) error {
	return fmt.Errorf("cannot remove the clone in %s: %w", r.dest, err)
}

// removeIn deletes only what it has just found to be git's, so a file that
// appears meanwhile survives. After a kill, what is left is a clone that lacks
// some files, or an empty folder.
func (j *job) removeIn(ctx context.Context, dir *os.Root) (jobResult, error) {
	all, found, err := j.listForRemoval(ctx, dir)
	if err == nil && found.KeepReason != "" {
		err = errors.New(found.KeepReason)
	}
	if err != nil {
		return found, err
	}
	if err := j.requireBackups(&found, ownGitFiles(dir, all)); err != nil {
		return found, err
	}
	for _, name := range slices.Backward(all) {
		if path.Base(name) == ".git" || gitrepo.IsTempName(path.Base(name)) {
			err = discard(dir, name)
		} else {
			err = dir.Remove(name)
		}
		if err != nil {
			return found, err
		}
	}
	return found, nil
}

// discard renames first, so that no half repository is ever seen.
func discard(dir *os.Root, name string) error {
	temp := path.Join(path.Dir(name), gitrepo.TempName())
	if err := dir.Rename(name, temp); err != nil {
		return err
	}
	return dir.RemoveAll(temp)
}
