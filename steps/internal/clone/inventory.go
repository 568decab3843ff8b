package clone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

// listForRemoval lists all that is in a clone, in the reverse of the order in which
// it can be deleted, or else says why the clone must be kept. One that cannot
// be read is kept too. It takes nil for an empty folder.
func (j *job) listForRemoval(ctx context.Context, dir *os.Root) ([]string, jobResult, error) {
	all, err := j.listClone(ctx, dir)
	if err == nil || ctx.Err() != nil {
		return all, jobResult{}, err
	}
	return nil, jobResult{KeepReason: err.Error()}, nil
}

func (j *job) listClone(ctx context.Context, dir *os.Root) ([]string, error) {
	if dir == nil {
		return nil, nil
	}
	c := &checkout{job: j, dir: dir}
	if err := c.open(ctx); errors.Is(err, errNotClone) {
		return nil, errors.New("the folder is not a git clone")
	} else if err != nil {
		return nil, err
	}
	defer c.close()
	var all []string
	var entries []gitrepo.Entry
	if c.repo != nil {
		var err error
		if entries, err = c.entries(c.head.Commit); err != nil {
			return nil, err
		}
		if err := c.refuseUnpublished(entries); err != nil {
			return nil, err
		}
		all = append(all, ".git")
	}
	files, err := c.listFiles(ctx, byPath(entries))
	return append(all, files...), err
}

// refuseUnpublished looks for work that is in .git alone.
func (c *checkout) refuseUnpublished(entries []gitrepo.Entry) error {
	if changed := staged(c.repo, entries); len(changed) > 0 {
		return errors.New("there are staged changes to " + listPaths(changed))
	}
	for _, name := range []string{"worktrees", "modules"} {
		if inner, _ := fs.ReadDir(c.repo.Dir().FS(), name); len(inner) > 0 { // most clones have neither
			return errors.New("other working copies keep their history in .git/" + name)
		}
	}
	var published []plumbing.Hash
	for name, hash := range c.refs {
		if name == currentRef || strings.HasPrefix(name, "refs/remotes/") {
			published = append(published, hash)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.refs)) {
		commit := c.refs[name]
		if strings.HasPrefix(name, gitrepo.TagPrefix) {
			var err error
			if commit, err = c.repo.Expand(commit.String()); err != nil { // an annotated one is no commit
				return err
			}
		}
		if known, err := c.repo.Reaches(published, commit); err != nil {
			return err
		} else if !known {
			return errors.New("there may be local commits on " + describe(gitrepo.Target{Ref: name, Commit: commit}))
		}
	}
	return nil
}

// listFiles refuses a file that is not as it was committed. One that is missing
// is nobody's work.
func (c *checkout) listFiles(ctx context.Context, tracked map[string]gitrepo.Entry) ([]string, error) {
	disk := c.newDisk()
	defer disk.close()
	var all []string
	err := fs.WalkDir(hostfs.RootFS{Root: c.dir}, ".", func(name string, found fs.DirEntry, err error) error {
		entry, isTracked := tracked[name]
		switch {
		case err != nil, name == ".":
			return err
		case name == ".git", name == "lost+found" && found.IsDir():
			return skip(found)
		case gitrepo.IsTempName(found.Name()):
			all = append(all, name)
			return skip(found)
		case found.IsDir() && entry.Mode == filemode.Submodule:
			inner, err := c.listSubmodule(ctx, name)
			all = append(append(all, name), inner...)
			return cmp.Or(err, fs.SkipDir)
		case found.IsDir() && found.Name() != ".git":
		case !isTracked:
			return errors.New(name + " is not tracked by git")
		default:
			if have, err := disk.stat(name); err != nil {
				return err
			} else if !have.is(entry) {
				return errors.New("there are local edits to " + name)
			}
		}
		all = append(all, name)
		return nil
	})
	return all, err
}

func skip(found fs.DirEntry) error {
	if found.IsDir() {
		return fs.SkipDir
	}
	return nil
}

func (c *checkout) listSubmodule(ctx context.Context, name string) ([]string, error) {
	dir, err := c.dir.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	inner, err := c.job.listClone(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("submodule %s: %w", name, err)
	}
	for i := range inner {
		inner[i] = path.Join(name, inner[i])
	}
	return inner, nil
}
