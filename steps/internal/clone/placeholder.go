package clone

import (
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// A placeholder is a tracked file whose content one of git's filters would supply.
type placeholder struct {
	path string
	is   input.Placeholder
}

// refusePlaceholders fails if the working copy of commit, once files are
// written, would hold a Git LFS pointer or ciphertext of git-crypt. The agent
// runs no filters, so whatever uses the clone would take that for the content.
func (c *checkout) refusePlaceholders(commit plumbing.Hash, files *changes) error {
	if c.job.AllowPlaceholders {
		return nil
	}
	found, err := c.firstPlaceholder(files)
	if err != nil || found.is == "" {
		return err
	}
	return fmt.Errorf("%s in commit %.12s is %s, and the agent cannot get its content; "+
		"commit the file itself, set allow_placeholders = true to check it out as it is, or set update = false to leave an existing clone alone",
		found.path, commit, found.is)
}

func (c *checkout) firstPlaceholder(files *changes) (placeholder, error) {
	if len(files.placeholders) > 0 {
		return files.placeholders[0], nil
	}
	for _, entry := range files.write {
		if found, err := c.placeholderIn(entry); err != nil || found != "" {
			return placeholder{entry.Path, found}, err
		}
	}
	return placeholder{}, nil
}

func (c *checkout) placeholderIn(entry gitrepo.Entry) (found input.Placeholder, err error) {
	if entry.Mode == filemode.Submodule || entry.Mode == filemode.Symlink {
		return "", nil
	}
	err = c.repo.UseBlob(entry.Hash, func(content *io.SectionReader) error {
		found = input.ReadPlaceholder(content)
		return nil
	})
	return found, err
}
