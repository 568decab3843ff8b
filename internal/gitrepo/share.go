package gitrepo

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
)

// A donor is a stored tree whose files a new tree takes as hard links, where they are the same.
// A command that writes into such a file spoils both trees, so trees share files only while a
// mirror can restore them. The zero donor gives nothing.
type donor struct {
	dir      string
	entries  map[Entry]bool
	manifest manifest
}

// extractShared writes only the files that the last tree lacks.
func (c Cache) extractShared(ctx context.Context, repo *Repository, commit plumbing.Hash) (*Tree, error) {
	return c.extract(ctx, repo, commit, c.findDonor(repo))
}

// findDonor returns the newest tree that is intact and whose commit is in repo.
func (c Cache) findDonor(repo *Repository) donor {
	names, made := c.list(treesDir), map[string]time.Time{}
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(c.Dir, treesDir, name, manifestFile)); err == nil {
			made[name] = info.ModTime()
		}
	}
	slices.SortFunc(names, func(a, b string) int { return made[b].Compare(made[a]) })
	for _, name := range names {
		if commit, ok := Pinned(revisionOf(name)); ok && repo.Has(commit) {
			if found, err := c.openDonor(name, repo, commit); err == nil {
				return found
			}
		}
	}
	return donor{}
}

func (c Cache) openDonor(name string, repo *Repository, commit plumbing.Hash) (donor, error) {
	tree, err := c.openStored(name)
	if err != nil {
		return donor{}, err
	}
	defer tree.Close()
	entries, err := repo.Entries(commit)
	stored, manifestErr := c.readManifest(name)
	found := donor{dir: tree.Dir(), entries: make(map[Entry]bool, len(entries)), manifest: stored}
	for _, entry := range entries {
		found.entries[entry] = entry.isFile()
	}
	return found, errors.Join(err, manifestErr)
}

// give reports whether it has added entry to draft. It cannot if the file was left out of the
// donor, or the file system has no hard links. The content is on disk already.
func (d donor) give(entry Entry, draft *Draft) bool {
	if !d.entries[entry] || draft.AddFolder(path.Dir(entry.Path)) != nil {
		return false
	}
	// Neither path has a link in it: both trees have this entry, and so only folders above it.
	if os.Link(filepath.Join(d.dir, entry.Path), filepath.Join(draft.root.Name(), entry.Path)) != nil {
		return false
	}
	if why, ok := d.manifest.Absent[entry.Path]; ok {
		draft.manifest.Absent[entry.Path] = why
	}
	return true
}

// unshare repairs each commit's tree and gives it files of its own, before a mirror goes.
// A tree for which that fails is still whole, and is still checked at each use.
func (c Cache) unshare() {
	for _, name := range c.list(treesDir) {
		stored, err := c.readManifest(name)
		if _, isCommit := Pinned(revisionOf(name)); !isCommit || err != nil {
			continue
		}
		if tree, err := (Cache{Dir: c.Dir, Folder: stored.Folder}).Open(revisionOf(name)); err == nil {
			_ = c.unshareTree(tree)
			_ = tree.Close()
		}
	}
}

func (c Cache) unshareTree(tree *Tree) error {
	stamps, err := stampTree(tree.root)
	for _, stamp := range stamps {
		if stat, ok := stamp.info.Sys().(*syscall.Stat_t); ok && err == nil && stamp.info.Mode().IsRegular() && stat.Nlink > 1 {
			err = replaceWithCopy(filepath.Join(tree.Dir(), stamp.path), filepath.Join(c.Dir, TempName()), stamp.info)
		}
	}
	return err
}

// replaceWithCopy keeps all that a fingerprint covers, so a crash may leave either file.
func replaceWithCopy(name, temp string, info fs.FileInfo) error {
	from, err := os.Open(name)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	if err = errors.Join(err, to.Chmod(info.Mode()), os.Chtimes(temp, time.Time{}, info.ModTime()), to.Sync(), to.Close()); err != nil {
		return errors.Join(err, os.Remove(temp))
	}
	return os.Rename(temp, name)
}
