package clone

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hpt-agent/hpt-agent/internal/flock"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
)

const (
	lockFile = "hpt-agent-lock"
)

// A checkout is one working copy: the clone itself, or a submodule of it.
type checkout struct {
	job   *job
	found *jobResult
	top   gitrepo.URL // of the clone itself
	url   gitrepo.URL
	ref   string
	path  string // from the clone to this submodule, or ""

	dir     *os.Root            // nil if there is no folder yet
	repo    *gitrepo.Repository // nil if the folder is empty
	lock    *os.File
	session *gitrepo.Session
	refs    map[string]plumbing.Hash
	head    gitrepo.Target // its Commit is zero before the first checkout
	// keepsHead says that the target is merely head, with no word from the remote.
	keepsHead bool
}

func (c *checkout) open(ctx context.Context) error {
	if c.dir == nil {
		return nil
	}
	if _, err := c.dir.Lstat(".git"); errors.Is(err, fs.ErrNotExist) {
		if !isEmpty(c.dir) {
			return errNotClone
		}
		return checkOwner(c.dir)
	}
	err := checkOwner(c.dir)
	if err == nil {
		err = c.openRepository(ctx)
	}
	if err != nil {
		c.close()
	}
	return err
}

func (c *checkout) openRepository(ctx context.Context) (err error) {
	if c.repo, err = gitrepo.Open(c.dir); err != nil {
		return err
	}
	if err := checkOwner(c.repo.Dir()); err != nil {
		return err
	}
	if c.fetchURL() == "" {
		return errors.New("the folder is a git repository but no clone, as it has no remote called origin; move it away, or choose another dest")
	}
	if err := c.takeLock(ctx, os.O_RDWR); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return c.readHead()
}

// takeLock waits for a child that outlived an earlier agent. The lock is on a
// private file, since anyone could hold one on the folder.
func (c *checkout) takeLock(ctx context.Context, flags int) (err error) {
	if c.lock != nil {
		return nil
	}
	if c.lock, err = c.repo.Dir().OpenFile(lockFile, flags, 0o600); err != nil {
		return err
	}
	// On a file system without locks, the clone is used without one.
	if err := flock.Lock(ctx, c.lock, nil); err != nil && ctx.Err() != nil {
		return fmt.Errorf("another process is still working in the clone: %w", err)
	}
	return nil
}

func (c *checkout) readHead() (err error) {
	if c.refs, err = c.repo.Refs(); err != nil {
		return err
	}
	c.head.Commit = c.refs["HEAD"]
	c.head.Ref, _, err = c.repo.Head()
	return err
}

// close drops errors: all that was written has been synced.
func (c *checkout) close() {
	if c.session != nil {
		_ = c.session.Close()
	}
	if c.repo != nil {
		_ = c.repo.Close()
	}
	if c.lock != nil {
		flock.Release(c.lock)
	}
}

// entries lists a commit, or nothing for the zero one.
func (c *checkout) entries(commit plumbing.Hash) ([]gitrepo.Entry, error) {
	if commit.IsZero() {
		return nil, nil
	}
	return c.repo.Entries(commit)
}

func (c *checkout) report(field, from, to string) {
	c.found.Diffs = append(c.found.Diffs, diff{Field: strings.TrimSpace(c.path + " " + field), From: from, To: to})
}

// branchOf returns the branch that is current at target, or "" if none is.
func branchOf(target gitrepo.Target) string {
	if strings.HasPrefix(target.Ref, gitrepo.BranchPrefix) {
		return target.Ref
	}
	return ""
}

func describe(target gitrepo.Target) string {
	if target.Commit.IsZero() {
		return ""
	}
	return strings.TrimSpace(fmt.Sprintf("%s %.12s", plumbing.ReferenceName(target.Ref).Short(), target.Commit))
}
