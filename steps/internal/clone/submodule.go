package clone

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
)

// A submodule is a clone inside a clone, pinned by the outer one's commit.
type submodule struct {
	name  string
	url   gitrepo.URL
	entry gitrepo.Entry
}

// submodules lists those of the current commit, if the step asks for them. Like
// git, it passes over one that .gitmodules does not list or switches off.
func (c *checkout) submodules() ([]submodule, error) {
	if !c.job.Submodules {
		return nil, nil
	}
	entries, err := c.entries(c.head.Commit)
	paths := byPath(entries)
	file, declared := paths[".gitmodules"]
	if err != nil || !declared {
		return nil, err
	}
	text, err := c.repo.SmallBlob(file.Hash)
	settings, parseErr := gitrepo.ParseConfig(text)
	if err := errors.Join(err, parseErr); err != nil {
		return nil, fmt.Errorf("cannot read .gitmodules: %w", err)
	}
	var found []submodule
	for _, name := range settings.Subsections("submodule") {
		section := "submodule." + name
		entry := paths[path.Clean(settings.Get(section+".path"))]
		if entry.Mode != filemode.Submodule || settings.Get(section+".update") == "none" {
			continue
		}
		url, err := c.url.Join(settings.Get(section + ".url"))
		if err == nil && url.IsLocal() && !c.url.IsLocal() {
			err = errors.New("a remote repository may not name a path on this host")
		}
		if err != nil {
			return nil, fmt.Errorf("submodule %s: %w", entry.Path, err)
		}
		found = append(found, submodule{name: name, url: url, entry: entry})
	}
	return found, nil
}

func (c *checkout) inSubmodule(ctx context.Context, module submodule, do func(*checkout, context.Context) error) error {
	inner := &checkout{job: c.job, found: c.found, top: c.top, url: module.url, ref: module.entry.Hash.String(), path: path.Join(c.path, module.entry.Path)}
	disk := c.newDisk()
	defer disk.close()
	have, err := disk.stat(module.entry.Path)
	if err != nil || !have.is(module.entry) {
		return err // a missing folder is the outer checkout's to put back
	}
	if inner.dir, err = c.dir.OpenRoot(module.entry.Path); err != nil {
		return err
	}
	defer inner.dir.Close()
	if err = inner.open(ctx); err == nil {
		defer inner.close()
		err = do(inner, ctx)
	}
	if err != nil {
		return fmt.Errorf("submodule %s: %w", module.entry.Path, err)
	}
	return nil
}

func (c *checkout) inspectSubmodules(ctx context.Context) error {
	modules, err := c.submodules()
	for _, module := range modules {
		if err := c.inSubmodule(ctx, module, (*checkout).inspect); err != nil {
			return err
		}
	}
	return err
}

func (c *checkout) convergeSubmodules(ctx context.Context) error {
	modules, err := c.submodules()
	for _, module := range modules {
		// This is how git knows that a submodule is in use.
		if setting := "submodule." + module.name + ".url"; !slices.Contains(c.repo.Config.All(setting), module.url.String()) {
			c.repo.Config.Set(setting, module.url.String())
			if err := c.repo.SaveConfig(); err != nil {
				return err
			}
		}
		if err := c.inSubmodule(ctx, module, (*checkout).converge); err != nil {
			return err
		}
	}
	return err
}
