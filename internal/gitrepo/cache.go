package gitrepo

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	treesDir   = "snapshots"
	mirrorsDir = "git"
)

// A mirror is dropped, to be fetched again, once its history outweighs the tree.
const (
	maxMirrorPacks  = 100
	maxMirrorGrowth = 3
	minMirrorLimit  = 32 << 20
)

// A Cache keeps revisions as trees of plain files, and for each remote and ref
// a shallow mirror that makes the next fetch small. One process at a time may
// change it.
type Cache struct {
	Dir string
	// Folder, if set, is the only part of a commit that is wanted. Its tree may lack the rest.
	Folder string
}

// treeName returns where a revision is stored. Each Folder has its own tree, so none is
// ever taken for more than it is, or replaced while it is in use.
func (c Cache) treeName(revision string) string {
	if _, isCommit := Pinned(revision); !isCommit || c.folder() == "." {
		return revision
	}
	digest := sha256.Sum256([]byte(c.folder()))
	return fmt.Sprintf("%s-%x", revision, digest[:8])
}

func revisionOf(treeName string) string {
	if commit, _, _ := strings.Cut(treeName, "-"); plumbing.IsHash(commit) {
		return commit
	}
	return treeName
}

func (c Cache) folder() string { return path.Clean(c.Folder) }

// Open returns a revision without using the network. A tree that was tampered
// with is repaired, from a mirror if need be.
func (c Cache) Open(revision string) (*Tree, error) {
	if revision == "" || strings.ContainsAny(revision, "/.") {
		return nil, fmt.Errorf("%q is not a revision", revision)
	}
	tree, err := c.openTree(revision)
	if err == nil {
		return tree, nil
	}
	if restored := c.restore(revision); restored != nil {
		return restored, nil
	}
	return nil, fmt.Errorf("cannot use revision %s from the cache: %w", revision, err)
}

// Trim removes all trees but those to keep, what killed processes left, and
// mirrors that are stale or too large. It writes nothing if there are none.
func (c Cache) Trim(keep ...string) error {
	dir, err := os.OpenRoot(c.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	unwanted := slices.DeleteFunc(c.list(treesDir), func(name string) bool { return slices.Contains(keep, revisionOf(name)) })
	for i, name := range unwanted {
		unwanted[i] = treesDir + "/" + name
	}
	err = discard(dir, unwanted)
	if stale := c.staleMirrors(keep); len(stale) > 0 {
		c.unshare()
		err = errors.Join(err, discard(dir, stale))
	}
	return err
}

// discard removes folders, and what killed processes left.
func discard(dir *os.Root, names []string) (err error) {
	for _, name := range names {
		// Renamed first, so that a kill leaves no half of it under its name.
		err = errors.Join(err, dir.Rename(name, TempName()))
	}
	return errors.Join(err, RemoveLeftovers(dir))
}

// DropMirrors removes the mirrors, which the next fetch makes again. What it cannot
// remove counts as a damaged one.
func (c Cache) DropMirrors() { _ = os.RemoveAll(filepath.Join(c.Dir, mirrorsDir)) }

// list takes a folder that cannot be read for an empty one: it is only a cache.
func (c Cache) list(folder string) []string {
	entries, _ := os.ReadDir(filepath.Join(c.Dir, folder))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// staleMirrors leaves out the mirror that moved last even if its revision is not
// kept, as happens while the newest commit does not compile.
func (c Cache) staleMirrors(keep []string) []string {
	var spent, unused []string
	var newest string
	var newestTime time.Time
	for _, name := range c.list(mirrorsDir) {
		mirror := mirrorsDir + "/" + name
		head, err := os.Stat(filepath.Join(c.Dir, mirror, "HEAD"))
		if err != nil || c.isTooLarge(mirror) {
			spent = append(spent, mirror)
			continue
		}
		if head.ModTime().After(newestTime) {
			newest, newestTime = mirror, head.ModTime()
		}
		if !slices.Contains(keep, c.lastRevision(mirror)) {
			unused = append(unused, mirror)
		}
	}
	return append(spent, slices.DeleteFunc(unused, func(mirror string) bool { return mirror == newest })...)
}

func (c Cache) isTooLarge(mirror string) bool {
	var packs, total, largest int64
	for _, name := range c.list(mirror + "/objects/pack") {
		if !strings.HasSuffix(name, ".pack") {
			continue
		}
		if info, err := os.Stat(filepath.Join(c.Dir, mirror, "objects/pack", name)); err == nil {
			packs, total, largest = packs+1, total+info.Size(), max(largest, info.Size())
		}
	}
	return packs > maxMirrorPacks || total > max(minMirrorLimit, maxMirrorGrowth*largest)
}
