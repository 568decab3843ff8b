package clone

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
)

const (
	// currentRef is the last commit that came from the remote. It tells a commit
	// that a force-push has dropped from one that was made here.
	currentRef = "refs/hpt-agent/current"
	// discardedPrefix keeps what force took off a branch within reach.
	discardedPrefix = "refs/hpt-agent/discarded/"
	trackingPrefix  = "refs/remotes/origin/"
)

// localCommits returns those refs, HEAD among them, that a move to target would
// take off a commit that is known nowhere but here.
func (c *checkout) localCommits(target gitrepo.Target) ([]string, error) {
	var published []plumbing.Hash
	if !c.keepsHead {
		published = append(published, target.Commit)
	}
	_, ours := c.refs[currentRef]
	for name, hash := range c.refs {
		// In a clone that git made at a tag, that tag is all there is to go by.
		if name == currentRef || strings.HasPrefix(name, "refs/remotes/") || (!ours && strings.HasPrefix(name, gitrepo.TagPrefix)) {
			published = append(published, hash)
		}
	}
	var local []string
	branch := branchOf(target)
	for _, name := range append(c.clashes(branch), branch, "HEAD") {
		commit, exists := c.refs[name]
		if !exists {
			continue
		}
		known, err := c.repo.Reaches(published, commit)
		if err != nil {
			return nil, err
		}
		if !known {
			local = append(local, name)
		}
	}
	return local, nil
}

func (c *checkout) refuseLocalCommits(target gitrepo.Target) error {
	local, err := c.localCommits(target)
	if err != nil || len(local) == 0 {
		return err
	}
	tip := describe(gitrepo.Target{Ref: local[0], Commit: c.refs[local[0]]})
	return fmt.Errorf("there are local commits on %s; push them, or set force = true to discard them", tip)
}

// keepCommits makes sure that nothing becomes unreachable, nor comes to look
// local, when refs begin to move.
func (c *checkout) keepCommits(target gitrepo.Target) error {
	local, err := c.localCommits(target)
	if err != nil {
		return err
	}
	if len(local) == 0 && !c.head.Commit.IsZero() && c.refs[currentRef] != c.head.Commit {
		return c.repo.SetRef(currentRef, c.head.Commit)
	}
	for _, name := range local {
		if c.refs[name] == target.Commit {
			continue
		}
		if err := c.repo.SetRef(discardedPrefix+c.refs[name].String(), c.refs[name]); err != nil {
			return err
		}
	}
	return nil
}

// clashes returns the refs that cannot exist beside name, as a cannot beside a/b.
func (c *checkout) clashes(name string) []string {
	var found []string
	for other := range c.refs {
		if strings.HasPrefix(other, name+"/") || strings.HasPrefix(name, other+"/") {
			found = append(found, other)
		}
	}
	return found
}

func (c *checkout) removeClashes(names ...string) error {
	for _, name := range names {
		for _, other := range c.clashes(name) {
			if err := c.repo.RemoveRef(other); err != nil {
				return err
			}
		}
	}
	return nil
}

// followTags records the remote's tags on the history that is here, as git
// does. Only the tag that is being checked out is ever moved.
func (c *checkout) followTags(ctx context.Context, target gitrepo.Target) error {
	if c.session == nil {
		return nil
	}
	tags, err := c.session.Tags(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", c.url, err)
	}
	for name, hash := range tags {
		have, exists := c.refs[name]
		if have == hash || (exists && name != target.Ref) || !c.repo.Has(hash) || len(c.clashes(name)) > 0 {
			continue
		}
		if err := c.repo.SetRef(name, hash); err != nil {
			return err
		}
	}
	return nil
}
