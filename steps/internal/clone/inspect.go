package clone

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
)

const maxPathsShown = 3

// inspect reports what converge would do, or why it would refuse. It only reads.
func (c *checkout) inspect(ctx context.Context) error {
	unfinished, err := c.unfinishedMove()
	if err != nil {
		return err
	}
	if unfinished != nil {
		c.report("ref", "interrupted", describe(unfinished.target()))
		_, err := c.plan(*unfinished)
		return err
	}
	if _, pinned := gitrepo.Pinned(c.ref); c.head.Commit.IsZero() && (pinned || c.job.NoUpdate) {
		c.report("url", "", c.url.String())
		c.report("ref", "", cmp.Or(c.ref, "HEAD"))
		return nil
	}
	target, err := c.target(ctx)
	if err != nil {
		return err
	}
	if _, err := c.diffAgainst(target); err != nil {
		return err
	}
	if !c.isAt(target) && c.repo != nil && c.repo.Has(target.Commit) {
		if _, err := c.plan(c.moveTo(target)); err != nil {
			return err
		}
	}
	return c.inspectSubmodules(ctx)
}

// diffAgainst reports how the checkout differs from target, refuses to go over
// anyone's work unless forced, and returns whether the checkout has to move.
func (c *checkout) diffAgainst(target gitrepo.Target) (mustMove bool, err error) {
	if have := c.originURL(); have != c.url.String() {
		c.report("url", have, c.url.String())
	}
	if !c.isAt(target) {
		c.report("ref", describe(c.head), cmp.Or(describe(target), c.ref))
	}
	if c.head.Commit.IsZero() || (c.job.NoUpdate && !c.job.Force) {
		return !c.isAt(target), nil
	}
	if !c.job.Force {
		if err := c.refuseLocalCommits(target); err != nil {
			return false, err
		}
	}
	clean := c.cleanVerdict()
	if c.isStill(clean) {
		return !c.isAt(target), nil
	}
	entries, err := c.entries(c.head.Commit)
	if err != nil {
		return false, err
	}
	files, err := c.compare(entries, entries, false)
	if err != nil {
		return false, err
	}
	// A commit that is being left is not checked: the next one may be the fix.
	if c.isAt(target) && !c.job.NoUpdate {
		if err := c.refusePlaceholders(c.head.Commit, files); err != nil {
			return false, err
		}
	}
	edited := files.edited
	if len(edited) == 0 {
		edited = staged(c.repo, entries)
	}
	if len(edited)+len(files.write) == 0 && (len(files.placeholders) == 0 || c.job.AllowPlaceholders) {
		c.conclude(clean, files)
	}
	switch {
	case len(edited) > 0 && !c.job.Force:
		return false, localEdits(edited)
	case len(edited) > 0:
		c.report("files", "edited: "+listPaths(edited), "restored")
	case len(files.write) > 0:
		c.report("files", "missing: "+files.write[0].Path, "restored")
	}
	return !c.isAt(target) || len(edited)+len(files.write) > 0, nil
}

func localEdits(paths []string) error {
	return fmt.Errorf("there are local edits to %s; undo them, or set force = true to discard them", listPaths(paths))
}

func listPaths(paths []string) string {
	list := strings.Join(paths[:min(len(paths), maxPathsShown)], ", ")
	if len(paths) > maxPathsShown {
		list += fmt.Sprintf(" and %d more", len(paths)-maxPathsShown)
	}
	return list
}
