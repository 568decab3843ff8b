package clone

import (
	"context"
	"errors"
	"fmt"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
)

// target returns where the checkout should be, asking the remote only if it must.
func (c *checkout) target(ctx context.Context) (gitrepo.Target, error) {
	exists := !c.head.Commit.IsZero()
	_, pinned := gitrepo.Pinned(c.ref)
	if exists && (c.job.NoUpdate || (c.job.Applied && !pinned)) {
		c.keepsHead = true
		return c.head, nil
	}
	if c.repo != nil && (pinned || c.isAbbreviated()) {
		if commit, err := c.repo.Expand(c.ref); err == nil {
			return gitrepo.Target{Commit: commit}, nil
		}
	}
	if c.path == "" && !c.job.Polled.Commit.IsZero() {
		return c.job.Polled, nil
	}
	target, err := c.resolve(ctx)
	if err == nil && c.path == "" {
		c.found.Polled = target
	}
	switch {
	case !errors.Is(err, gitrepo.ErrUnreachable):
		return target, err
	case !exists:
		return target, pendingError{err}
	case !c.followsRefAlready():
		return target, pendingError{fmt.Errorf("%w; the clone is still at %s of %s, which is not what the step asks for", err, describe(c.head), c.originURL())}
	}
	c.found.Warnings = append(c.found.Warnings, fmt.Sprintf("%s stays at %s: %v", c.dir.Name(), describe(c.head), err))
	c.keepsHead = true
	return c.head, nil
}

// isAbbreviated tells a short commit from a branch or tag with such a name.
func (c *checkout) isAbbreviated() bool {
	_, branch := c.refs[gitrepo.BranchPrefix+c.ref]
	_, tag := c.refs[gitrepo.TagPrefix+c.ref]
	return gitrepo.MayAbbreviate(c.ref) && !branch && !tag
}

func (c *checkout) resolve(ctx context.Context) (target gitrepo.Target, err error) {
	remote := gitrepo.Remote{URL: c.url, Credentials: c.job.OtherCredentials, Getenv: c.job.getenv, SpokeV2: c.repo != nil && c.repo.SpokeV2()}
	if c.top.SameServer(c.url) {
		remote.Credentials = c.job.Credentials
	}
	if c.session, err = remote.Connect(ctx, c.ref); err == nil {
		target, err = c.session.Resolve()
	}
	if err != nil {
		return target, fmt.Errorf("%s: %w", c.url, err)
	}
	return target, nil
}

// isAt takes any branch as good enough for a tag or a commit.
func (c *checkout) isAt(target gitrepo.Target) bool {
	branch := branchOf(target)
	return !c.head.Commit.IsZero() && c.head.Commit == target.Commit && (branch == "" || branch == c.head.Ref)
}
