// Package clone owns the clone kind: a git working copy that follows a ref and
// never loses anyone's work. It knows nothing of other kinds.
//
// The step turns its attributes into a job. The job is done in this process,
// or for another user in a child that has given up root; see [Child].
package clone

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Kind declares the clone kind.
func Kind() *step.Kind {
	return &step.Kind{
		Name:  "clone",
		Doc:   "A git working copy that follows a branch, tag or commit.",
		New:   func() step.Declared { return &Clone{} },
		Prune: prune,
	}
}

// Clone keeps a working copy of URL at Dest.
type Clone struct {
	URL               string          `hpt:"url,required" doc:"Repository to clone: https://, ssh://, user@host:path, file:// or an absolute path."`
	Dest              string          `hpt:"dest,required,path,public" alias:"path" doc:"Folder of the working copy. It may exist if it is empty."`
	Ref               string          `hpt:"ref,public" doc:"Branch, tag or commit to check out. The default is the remote's HEAD."`
	Depth             int             `hpt:"depth" doc:"How many commits of history to fetch. The default is all."`
	Submodules        bool            `hpt:"submodules" doc:"Check out submodules too, and theirs."`
	Update            *bool           `hpt:"update" default:"true" doc:"Keep following ref. If false, a clone that exists stays at its commit."`
	Force             bool            `hpt:"force" doc:"Discard local edits and commits, and overwrite an untracked file that a commit adds; files are backed up first."`
	AllowPlaceholders bool            `hpt:"allow_placeholders" doc:"Check out Git LFS pointers and files that git-crypt has encrypted as they are; without it, one is an error."`
	User              string          `hpt:"user,public" alias:"owner" doc:"Name or number of the user who owns the clone, and with whose rights it is made."`
	SSHKey            *step.TextOrRef `hpt:"ssh_key,secret" doc:"Private key for SSH, as text or a reference. The default is the user's own in ~/.ssh."`
	KnownHosts        *step.TextOrRef `hpt:"known_hosts" doc:"The server's host keys, as text or a reference. The default is OpenSSH's known_hosts files."`
	Token             string          `hpt:"token,secret" doc:"Token or password for HTTPS. It is never stored in the clone."`
	Absent            bool            `hpt:"absent" doc:"Remove the clone; one that holds local work is an error, even with force."`
}

var (
	_ step.Noter     = (*Clone)(nil)
	_ step.Validator = (*Clone)(nil)
)

// Validate implements step.Validator.
func (c *Clone) Validate() error {
	var errs []error
	url, err := gitrepo.ParseURL(c.URL)
	switch {
	case err != nil:
		errs = append(errs, step.Invalid("url", err.Error()))
	case url.IsLocal() && !filepath.IsAbs(c.URL) && !strings.Contains(c.URL, "://"):
		errs = append(errs, step.Invalid("url", "it must have a scheme such as https://, or be an absolute path"))
	case url.IsLocal() && url.String() == c.Dest:
		errs = append(errs, step.Invalid("dest", "a repository cannot be cloned onto itself"))
	}
	if err := gitrepo.CheckRef(c.Ref); err != nil {
		errs = append(errs, step.Invalid("ref", err.Error()))
	}
	if c.Depth < 0 {
		errs = append(errs, step.Invalid("depth", "it cannot be negative; leave it out for the whole history"))
	}
	if c.Dest == "/" {
		errs = append(errs, step.Invalid("dest", "the root folder cannot be a clone"))
	}
	return errors.Join(errs...)
}

// Footprint claims the folder, and needs its user.
func (c *Clone) Footprint() step.Footprint {
	footprint := step.Footprint{Claims: step.Paths(c.Dest), Keeps: c.keeps}
	if c.User != "" && !c.Absent {
		footprint.Needs = []step.Thing{{Type: step.UserThing, Name: c.User}}
	}
	return footprint
}

// Note implements step.Noter: the clone is removed with its owner's rights.
func (c *Clone) Note(*step.Host) string { return c.User }

// Check implements step.Step.
func (c *Clone) Check(ctx context.Context, host *step.Host, turn step.Turn) (step.Change, error) {
	if c.Absent {
		return (&removal{dest: c.Dest, user: c.User}).Check(ctx, host, turn)
	}
	job, err := c.newJob(ctx, host, c.workingUser(host, turn.Memo))
	if err != nil {
		return step.Change{}, c.failure(err)
	}
	job.Applied, job.Followed = turn.Applied, turn.Memo.Get(followedKey(c.Dest))
	found, err := job.checkSharingPoll(ctx, host)
	for _, warning := range found.Warnings {
		host.Warn(warning)
	}
	if err != nil {
		return step.Change{}, c.failure(err)
	}
	if len(found.Diffs) == 0 {
		// A new ref may need no checkout, as when two tags name one commit.
		return step.Change{Record: func() error { return job.recordFollowed(turn.Memo, found) }}, nil
	}
	change := step.Change{Action: step.Update, Apply: func(ctx context.Context) error {
		if found.HandOver {
			if err := job.handOver(ctx, host, turn.Memo); err != nil {
				return c.failure(err)
			}
		}
		return c.failure(job.applyAndRecord(ctx, host, turn.Memo, found.Warnings))
	}}
	if found.New {
		change.Action = step.Create
	}
	for _, diff := range found.Diffs {
		change.Diffs = append(change.Diffs, step.Diff{Field: diff.Field, From: diff.From, To: diff.To})
		change.Upstream = change.Upstream || !found.New && diff.Field == "ref"
	}
	return change, nil
}

func (c *Clone) failure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot clone into %s: %w", c.Dest, err)
}
