package clone

import (
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/config"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
)

const allBranches = "+refs/heads/*:" + trackingPrefix + "*"

func (c *checkout) origin() *config.Subsection {
	return c.repo.Config.Section("remote").Subsection("origin")
}

// originURL leaves out any credentials that someone wrote into the config.
func (c *checkout) originURL() string {
	if c.head.Commit.IsZero() {
		return ""
	}
	url, err := gitrepo.ParseURL(c.origin().Option("url"))
	if err != nil {
		return "(unsupported URL)"
	}
	return url.String()
}

// configure sets the remote's URL, and makes branch, if any, track the remote's.
// The file is rewritten only if that changes it.
func (c *checkout) configure(branch string) error {
	changed := false
	if url, err := gitrepo.ParseURL(c.origin().Option("url")); err != nil || url.String() != c.url.String() {
		c.origin().SetOption("url", c.url.String())
		changed = true
	}
	if name, ok := strings.CutPrefix(branch, gitrepo.BranchPrefix); ok {
		if tracking := c.repo.Config.Section("branch").Subsection(name); !tracking.HasOption("remote") {
			tracking.SetOption("remote", "origin").SetOption("merge", branch)
			changed = true
		}
		// git's own shallow clones fetch one branch only.
		refspec, refspecs := "+"+branch+":"+trackingPrefix+name, c.origin().OptionAll("fetch")
		if !slices.Contains(refspecs, allBranches) && !slices.Contains(refspecs, refspec) {
			c.origin().AddOption("fetch", refspec)
			changed = true
		}
	}
	if !changed {
		return nil
	}
	return c.repo.SaveConfig()
}
