package clone

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/statcache"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/steps/internal/passwd"
)

// A job is a clone step with all that only the agent can look up, in a form
// that can be sent to a child.
type job struct {
	URL, Dest, Ref    string
	Depth             int
	Submodules, Force bool
	AllowPlaceholders bool
	// NoUpdate leaves a clone that exists at its commit.
	NoUpdate bool
	// Applied says that the clone has moved in this run, so that a push in the
	// meantime must not make it look unconverged.
	Applied bool
	// Followed is the memo entry with the URL and ref that the clone last reached.
	Followed string
	// Declared lists the paths inside Dest that other steps manage, from Dest.
	Declared []string
	// BackedUp holds the files that may be overwritten or deleted, from Dest.
	BackedUp map[string]bool
	// Remove makes it a job of taking the clone away.
	Remove bool
	// FindTracked makes it a job of finding out whether git tracks this path.
	FindTracked string
	// Credentials are for URL's server, Elsewhere for submodules on others.
	Credentials, OtherCredentials gitrepo.Credentials
	// User is nil for the agent's own.
	User *proc.User
	// Polled is where a job of this run has just found URL and Ref to lead, if any has.
	Polled gitrepo.Target

	// known is what earlier runs have learned of the files. It may be nil.
	known *statcache.Cache
	// getenv finds the proxy settings. A child has them in its own environment.
	getenv func(string) string
}

// jobResult are what a job has to report.
type jobResult struct {
	New      bool
	Diffs    []diff
	Warnings []string
	// Reached says that the ref was resolved, and not merely assumed to be HEAD.
	Reached bool
	// HandOver says that the clone is root's, and must become the user's before they can inspect it.
	HandOver bool
	// NeedBackup lists files, from Dest, that stopped the job with errNeedsBackup.
	NeedBackup []string
	// KeepReason says why the clone is not to be removed.
	KeepReason string
	// Tracked answers Seek.
	Tracked bool
	// Polled is the remote's answer, if it was asked.
	Polled gitrepo.Target
}

type diff struct{ Field, From, To string }

func (c *Clone) newJob(ctx context.Context, host *step.Host, user string) (*job, error) {
	j := &job{URL: c.URL, Dest: c.Dest, Ref: c.Ref, Depth: c.Depth, Submodules: c.Submodules, Force: c.Force}
	j.AllowPlaceholders, j.NoUpdate = c.AllowPlaceholders, c.Update != nil && !*c.Update
	j.Declared, j.getenv, j.known = declaredBelow(host, c.Dest), host.Proc.Getenv, host.FS.StatCache
	var err error
	if j.User, err = otherUser(ctx, host, user); err != nil {
		return nil, err
	}
	return j, c.findCredentials(ctx, host, j)
}

func otherUser(ctx context.Context, host *step.Host, name string) (*proc.User, error) {
	if name == "" {
		return nil, nil
	}
	accounts, err := passwd.Load(host)
	if err != nil {
		return nil, err
	}
	user, err := accounts.RunAs(ctx, name)
	switch {
	case err != nil || user.UID == os.Geteuid():
		return nil, err
	case os.Geteuid() != 0:
		return nil, fmt.Errorf("only root can work as %s", user.Name)
	}
	return user, nil
}

func (j *job) check(ctx context.Context, host *step.Host) (jobResult, error) {
	dir, err := openDest(host.FS, j.Dest)
	if errors.Is(err, fs.ErrNotExist) {
		dir = nil
	} else if err != nil {
		return jobResult{}, err
	} else {
		defer dir.Close()
	}
	if j.User == nil {
		return j.inspectIn(ctx, dir)
	}
	if dir != nil && j.mayHandOver(ctx, dir) {
		return jobResult{HandOver: true, Diffs: []diff{{Field: "user", From: "root", To: j.User.Name}}}, nil
	}
	return j.runInChild(ctx, host.Proc, request{Empty: dir == nil || isEmpty(dir)})
}

// apply passes on the warnings that the check did not already give.
func (j *job) apply(ctx context.Context, host *step.Host, warned []string) (jobResult, error) {
	if err := prepareDest(host.FS, j.Dest, j.User); err != nil {
		return jobResult{}, err
	}
	found, err := j.applyWithBackups(ctx, host)
	for _, warning := range found.Warnings {
		if !slices.Contains(warned, warning) {
			host.Warn(warning)
		}
	}
	return found, err
}

func (j *job) applyAsOwner(ctx context.Context, host *step.Host) (jobResult, error) {
	if j.User != nil {
		return j.runInChild(ctx, host.Proc, request{Apply: true})
	}
	dir, err := openDest(host.FS, j.Dest)
	if err != nil {
		return jobResult{}, err
	}
	defer dir.Close()
	return j.convergeIn(ctx, dir)
}

// inspectIn takes nil for a folder that has yet to be made or handed over.
func (j *job) inspectIn(ctx context.Context, dir *os.Root) (jobResult, error) {
	if j.FindTracked != "" {
		return j.findTrackedIn(ctx, dir)
	}
	if j.Remove {
		_, found, err := j.listForRemoval(ctx, dir)
		return found, err
	}
	top, err := j.open(ctx, dir)
	if err != nil {
		return jobResult{}, err
	}
	defer top.close()
	top.found.New = top.head.Commit.IsZero()
	err = top.inspect(ctx)
	top.found.Reached = !top.keepsHead
	return *top.found, err
}

func (j *job) convergeIn(ctx context.Context, dir *os.Root) (jobResult, error) {
	if j.Remove {
		return j.removeIn(ctx, dir)
	}
	top, err := j.open(ctx, dir)
	if err != nil {
		return jobResult{}, err
	}
	defer top.close()
	err = top.converge(ctx)
	top.found.Reached = !top.keepsHead
	return *top.found, err
}

func (j *job) open(ctx context.Context, dir *os.Root) (*checkout, error) {
	url, err := gitrepo.ParseURL(j.URL)
	if err != nil {
		return nil, err
	}
	top := &checkout{job: j, found: &jobResult{}, top: url, url: url, ref: j.Ref, dir: dir}
	return top, top.open(ctx)
}
