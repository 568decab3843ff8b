package clone

import (
	"context"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// An outage of the remote is only a warning for a clone that has reached its URL
// and ref before. One that has not is at the wrong code, and the steps after it
// must not run. The clone itself cannot always tell which it is: it does not know
// the remote's default branch, nor a tag that came after its commit. So the memo
// holds the URL and ref that each clone last reached.

// followedKey names that entry.
func followedKey(dest string) string { return "followed " + dest }

// betweenRefs is the entry of a clone that has begun to move to another URL or ref.
const betweenRefs = "none"

// followedNote leaves out any credentials in the URL.
func (j *job) followedNote() string {
	parsed, _ := gitrepo.ParseURL(j.URL) // Validate has passed it
	return parsed.String() + " " + j.Ref
}

// followsRefAlready reports, without the remote, whether the checkout is where
// its URL and ref led when the remote last answered.
func (c *checkout) followsRefAlready() bool {
	if _, pinned := gitrepo.Pinned(c.ref); pinned || c.originURL() != c.url.String() {
		return false // the remote is asked only for a commit that the clone lacks
	}
	if c.job.Followed == c.job.followedNote() {
		return true
	}
	if c.ref == "" || c.ref == "HEAD" {
		// With no entry to say otherwise, any branch may be the default one.
		return c.head.Ref != "" && c.job.Followed == ""
	}
	if c.head.Ref == c.ref || c.head.Ref == gitrepo.BranchPrefix+c.ref {
		return true
	}
	tag, exists := c.refs[gitrepo.TagPrefix+strings.TrimPrefix(c.ref, gitrepo.TagPrefix)]
	if !exists {
		return false
	}
	commit, err := c.repo.Expand(tag.String()) // an annotated tag is no commit
	return err == nil && commit == c.head.Commit
}

// applyAndRecord applies the job, and keeps the memo true whether or not that succeeds.
func (j *job) applyAndRecord(ctx context.Context, host *step.Host, memo step.Memo, warned []string) error {
	if j.Followed != "" && j.Followed != j.followedNote() {
		if err := memo.Set(followedKey(j.Dest), betweenRefs); err != nil {
			return err
		}
	}
	found, err := j.apply(ctx, host, warned)
	if err != nil {
		return err
	}
	return j.recordFollowed(memo, found)
}

func (j *job) recordFollowed(memo step.Memo, found jobResult) error {
	if !found.Reached || j.Followed == j.followedNote() {
		return nil
	}
	return memo.Set(followedKey(j.Dest), j.followedNote())
}
