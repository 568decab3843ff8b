package clone

import (
	"context"
	"os"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// keeps reports whether git tracks a file. Pruning one that it has come to track would
// be a local edit, and stop the clone for good. What cannot be asked is kept.
func (c *Clone) keeps(ctx context.Context, host *step.Host, thing step.Thing) bool {
	below, inside := strings.CutPrefix(thing.Name, c.Dest+"/")
	if thing.Type != step.PathThing || !inside || c.Absent {
		return false
	}
	user, err := otherUser(ctx, host, c.User)
	if err != nil {
		return true
	}
	found, err := (&job{Dest: c.Dest, FindTracked: below, User: user}).check(ctx, host)
	return err != nil || found.Tracked
}

func (j *job) findTrackedIn(ctx context.Context, dir *os.Root) (jobResult, error) {
	entries, err := j.trackedIn(ctx, dir)
	_, tracked := byPath(entries)[j.FindTracked]
	return jobResult{Tracked: tracked}, err
}

// trackedIn lists the commit that the clone in dir has checked out.
func (j *job) trackedIn(ctx context.Context, dir *os.Root) ([]gitrepo.Entry, error) {
	c := &checkout{job: j, dir: dir}
	if err := c.open(ctx); err != nil {
		return nil, err
	}
	defer c.close()
	return c.entries(c.head.Commit)
}
