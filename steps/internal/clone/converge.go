package clone

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
)

// converge brings the checkout to its target. Each stage can be cut short at
// any point, and is then finished by the next call.
func (c *checkout) converge(ctx context.Context) error {
	if c.repo == nil {
		if err := c.create(ctx); err != nil {
			return fmt.Errorf("cannot make the repository: %w", err)
		}
	}
	if err := c.resume(ctx); err != nil {
		return err
	}
	target, err := c.target(ctx)
	if err != nil {
		return err
	}
	mustMove, err := c.diffAgainst(target)
	if err != nil {
		return err
	}
	if mustMove {
		err = c.fetchAndMove(ctx, target)
	} else {
		err = c.configure("")
	}
	if err != nil {
		return err
	}
	return c.convergeSubmodules(ctx)
}

// create makes .git appear in one step, so that it is never seen half made.
func (c *checkout) create(ctx context.Context) error {
	temp := gitrepo.TempName()
	if err := errors.Join(gitrepo.RemoveLeftovers(c.dir), c.dir.Mkdir(temp, 0o755)); err != nil {
		return err
	}
	gitDir, err := c.dir.OpenRoot(temp)
	if err != nil {
		return err
	}
	defer gitDir.Close()
	if err := gitrepo.Init(gitDir, c.firstSettings()); err != nil {
		return err
	}
	if err := errors.Join(c.dir.Rename(temp, ".git"), gitrepo.Sync(c.dir, []string{"."})); err != nil {
		return err
	}
	return c.openRepository(ctx)
}

// resume clears or finishes whatever a killed run left.
func (c *checkout) resume(ctx context.Context) error {
	if err := c.takeLock(ctx, os.O_RDWR|os.O_CREATE); err != nil {
		return err
	}
	if err := gitrepo.RemoveLeftovers(c.repo.Dir()); err != nil {
		return err
	}
	unfinished, err := c.unfinishedMove()
	if err != nil {
		return err
	}
	if unfinished == nil {
		return c.repo.Dir().RemoveAll(moveFile)
	}
	files, err := c.plan(*unfinished)
	if err != nil {
		return err
	}
	if err := c.requireBackups(files); err != nil {
		return err
	}
	return c.applyMove(ctx, *unfinished, files)
}

func (c *checkout) fetchAndMove(ctx context.Context, target gitrepo.Target) error {
	if c.session != nil {
		depth, err := c.depth()
		if err != nil {
			return err
		}
		if target.Commit, err = c.session.Fetch(ctx, c.repo, target, depth); err != nil {
			return fmt.Errorf("%s: %w", c.url, err)
		}
	}
	next := c.moveTo(target)
	files, err := c.plan(next)
	if err != nil {
		return err
	}
	if err := c.requireBackups(files); err != nil {
		return err
	}
	if err := c.keepCommits(target); err != nil {
		return err
	}
	if err := errors.Join(c.configure(branchOf(target)), c.followTags(ctx, target)); err != nil {
		return err
	}
	return c.applyMove(ctx, next, files)
}

// depth never cuts the history of a clone that has all of it.
func (c *checkout) depth() (int, error) {
	if c.job.Depth == 0 || c.head.Commit.IsZero() {
		return c.job.Depth, nil
	}
	edge, err := c.repo.Shallows()
	if err != nil || len(edge) > 0 {
		return c.job.Depth, err
	}
	// A history no longer than depth has no edge either.
	if length, err := c.repo.HistoryLength(c.head.Commit, c.job.Depth+1); err != nil || length > c.job.Depth {
		return 0, err
	}
	return c.job.Depth, nil
}
