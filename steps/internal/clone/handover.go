package clone

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A clone of root's that gets a user is handed over: .git, the tracked files and
// their folders. Untracked files keep their owner, as they would on a new host.
//
// A folder changes hands only after all that is in it, and root enters none that
// is not its own. So the user cannot redirect the walk, even after a kill.

func handedOverKey(dest string) string { return "handed over " + dest }

// workingUser returns the step's user. Root never takes a clone back, so a revision
// from before the handover that is enforced again goes on with the new owner.
func (c *Clone) workingUser(host *step.Host, memo step.Memo) string {
	if c.User == "" && host.Fallback {
		if have, err := host.FS.Stat(c.Dest); err == nil && have.UID != 0 {
			return memo.Get(handedOverKey(c.Dest))
		}
	}
	return c.User
}

// mayHandOver reports whether dir is root's, and is the clone that the step follows or last followed.
func (j *job) mayHandOver(ctx context.Context, dir *os.Root) bool {
	if gitDir, err := dir.Lstat(".git"); j.URL == "" || err != nil || !gitDir.IsDir() || !ownedBy(dir, ".", 0) {
		return false
	}
	if j.workTreeHandedOver(dir) {
		return true
	}
	top, err := j.open(ctx, dir)
	if err != nil {
		return false
	}
	defer top.close()
	origin, err := gitrepo.ParseURL(top.fetchURL())
	return err == nil && (origin.String() == top.url.String() || strings.HasPrefix(j.Followed, origin.String()+" "))
}

// workTreeHandedOver goes by HEAD, the first thing in .git to change hands. From
// then on root must not believe what .git says is tracked.
func (j *job) workTreeHandedOver(dir *os.Root) bool {
	return ownedBy(dir, ".git", j.User.UID) || ownedBy(dir, ".git/HEAD", j.User.UID)
}

func ownedBy(dir *os.Root, name string, uid int) bool {
	info, err := dir.Lstat(name)
	return err == nil && int(statOf(info).Uid) == uid
}

func statOf(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

func (j *job) handOver(ctx context.Context, host *step.Host, memo step.Memo) error {
	if err := memo.Set(handedOverKey(j.Dest), j.User.Name); err != nil {
		return err
	}
	dir, err := openDest(host.FS, j.Dest)
	if err != nil {
		return err
	}
	defer dir.Close()
	defer host.FS.InvalidateCache()
	if !j.mayHandOver(ctx, dir) {
		return errors.New("the folder has changed since it was checked")
	}
	if err := j.give(dir, ".", func(dir *os.Root) error { return j.giveCheckout(ctx, dir) }); err != nil {
		return fmt.Errorf("cannot give it to %s: %w", j.User.Name, err)
	}
	return nil
}

func (j *job) giveCheckout(ctx context.Context, dir *os.Root) error {
	if _, err := dir.Lstat(".git"); err != nil {
		return nil //nolint:nilerr // a submodule that is not checked out
	}
	if !j.workTreeHandedOver(dir) {
		entries, err := j.trackedIn(ctx, dir)
		if err == nil {
			err = j.giveTracked(ctx, dir, entries)
		}
		if err != nil {
			return err
		}
	}
	return j.give(dir, ".git", func(gitDir *os.Root) error {
		if err := j.give(gitDir, "HEAD", j.giveAll); err != nil {
			return err
		}
		return j.giveAll(gitDir)
	})
}

// giveTracked takes entries whose paths start in dir.
func (j *job) giveTracked(ctx context.Context, dir *os.Root, entries []gitrepo.Entry) error {
	folders := map[string][]gitrepo.Entry{}
	for _, entry := range entries {
		var err error
		switch folder, rest, nested := strings.Cut(entry.Path, "/"); {
		case nested:
			entry.Path = rest
			folders[folder] = append(folders[folder], entry)
		case entry.Mode == filemode.Submodule:
			err = j.give(dir, entry.Path, func(inner *os.Root) error { return j.giveCheckout(ctx, inner) })
		default:
			err = j.give(dir, entry.Path, func(*os.Root) error { return nil })
		}
		if err != nil {
			return err
		}
	}
	for folder, inside := range folders {
		if err := j.give(dir, folder, func(inner *os.Root) error { return j.giveTracked(ctx, inner, inside) }); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) giveAll(dir *os.Root) error {
	entries, err := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		err = errors.Join(err, j.give(dir, entry.Name(), j.giveAll))
	}
	return err
}

// give makes name the user's if it is root's, after calling giveContent if it is a folder.
// A file with another name stays root's: git links a local clone's objects to its origin's.
func (j *job) give(dir *os.Root, name string, giveContent func(*os.Root) error) error {
	info, err := dir.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	stat := statOf(info)
	if stat.Uid != 0 || !info.IsDir() && stat.Nlink > 1 {
		return nil
	}
	if info.IsDir() {
		inner, err := dir.OpenRoot(name)
		if err != nil {
			return err
		}
		if err := errors.Join(giveContent(inner), inner.Close()); err != nil {
			return err
		}
	}
	gid := -1
	if stat.Gid == 0 {
		gid = j.User.GID
	}
	return dir.Lchown(name, j.User.UID, gid)
}
