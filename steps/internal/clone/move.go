package clone

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
)

// moveFile lies in the git directory while files are between two commits. It is
// what tells an interrupted checkout from local edits.
const moveFile = "hpt-agent-move"

// A move takes the working copy from one commit to another.
type move struct {
	from, to plumbing.Hash
	branch   string
	// upstream says that to came from the remote, and that the remote has branch at it.
	upstream bool
	resumed  bool
}

func (m move) target() gitrepo.Target { return gitrepo.Target{Ref: m.branch, Commit: m.to} }

func (c *checkout) moveTo(target gitrepo.Target) move {
	next := move{from: c.head.Commit, to: target.Commit, branch: branchOf(target)}
	if c.isAt(target) {
		next.branch = c.head.Ref
	}
	next.upstream = !c.keepsHead && next.branch == branchOf(target)
	return next
}

// unfinishedMove returns nil also if someone has since moved HEAD themselves.
func (c *checkout) unfinishedMove() (*move, error) {
	if c.repo == nil {
		return nil, nil
	}
	text, err := c.repo.Dir().ReadFile(moveFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	lines := strings.Split(string(text), "\n")
	if len(lines) < 4 {
		return nil, fmt.Errorf(".git/%s is damaged; remove it", moveFile)
	}
	found := move{from: plumbing.NewHash(lines[0]), to: plumbing.NewHash(lines[1]), branch: lines[2], upstream: lines[3] == "true", resumed: true}
	if (c.head.Commit != found.from && c.head.Commit != found.to) || !c.repo.Has(found.to) {
		return nil, nil
	}
	return &found, nil
}

// plan returns what the move would do to files, or why it must not.
func (c *checkout) plan(m move) (*changes, error) {
	from, fromErr := c.entries(m.from)
	to, toErr := c.entries(m.to)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	files, err := c.compare(from, to, m.resumed)
	// A move that has begun is finished, since half a checkout is worse, and would block the next.
	if err == nil && !m.resumed {
		err = c.refusePlaceholders(m.to, files)
	}
	switch {
	case err != nil || c.job.Force:
		return files, err
	case len(files.edited) > 0:
		return nil, localEdits(files.edited)
	case len(files.inTheWay) > 0:
		return nil, fmt.Errorf("commit %.12s would overwrite the untracked %s; move that away, or set force = true", m.to, listPaths(files.inTheWay))
	}
	return files, nil
}

// applyMove stages all new content first, so that a full disk changes nothing.
func (c *checkout) applyMove(ctx context.Context, m move, files *changes) error {
	stage, err := newStage(c.dir, c.repo)
	if err != nil {
		return err
	}
	defer stage.discard()
	if err := stage.fill(ctx, files.write); err != nil {
		return err
	}
	if err := gitrepo.ReplaceFile(c.repo.Dir(), moveFile, fmt.Appendf(nil, "%s\n%s\n%s\n%t\n", m.from, m.to, m.branch, m.upstream)); err != nil {
		return err
	}
	setAside, err := stage.install(files)
	c.found.Warnings = append(c.found.Warnings, setAside...)
	if err != nil {
		return err
	}
	if err := writeIndex(c.dir, c.repo, files.result); err != nil {
		return err
	}
	if err := c.moveRefs(m); err != nil {
		return err
	}
	return errors.Join(c.repo.Dir().Remove(moveFile), gitrepo.Sync(c.repo.Dir(), []string{"."}), c.readHead())
}

func (c *checkout) moveRefs(m move) error {
	if m.upstream {
		if err := c.repo.SetRef(currentRef, m.to); err != nil {
			return err
		}
	}
	name, onBranch := strings.CutPrefix(m.branch, gitrepo.BranchPrefix)
	if !onBranch || !m.upstream {
		return c.repo.SetHead(m.branch, m.to)
	}
	if c.head.Ref != m.branch {
		// The branch that is current may be one that has to make room.
		if err := c.repo.SetHead("", m.to); err != nil {
			return err
		}
	}
	if err := c.removeClashes(m.branch, trackingPrefix+name); err != nil {
		return err
	}
	return errors.Join(c.repo.SetRef(trackingPrefix+name, m.to), c.repo.SetHead(m.branch, m.to))
}
