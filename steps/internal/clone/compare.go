package clone

import (
	"io/fs"
	"os"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/statcache"
)

// changes are what it takes to turn the files of one commit into another's.
type changes struct {
	remove []gitrepo.Entry
	write  []gitrepo.Entry
	result []gitrepo.Entry
	// What would be lost: tracked files that were changed, and untracked ones.
	edited, inTheWay []string
	// overwritten are those of them whose content is replaced or deleted, and is in no commit.
	overwritten []string
	// keepMode holds those to write whose mode is another step's, and is the same in both commits.
	keepMode map[string]bool
	// placeholders are among the files that are in place already.
	placeholders []placeholder
	// versions are those in which the paths of result were found.
	versions []statcache.Version
}

// compare looks at every tracked file. It reads those that may have changed, and all that the
// move would replace or remove. When resumed, the files may be anywhere on the way between
// the two commits.
func (c *checkout) compare(from, to []gitrepo.Entry, resumed bool) (*changes, error) {
	disk := c.newDisk()
	defer disk.close()
	result := &changes{result: to, keepMode: map[string]bool{}}
	tracked, wanted := byPath(from), byPath(to)
	for _, old := range from {
		if _, stays := wanted[old.Path]; stays {
			continue
		}
		have, err := disk.stat(old.Path)
		if err != nil {
			return nil, err
		}
		if have.is(old) || have.isFile() {
			result.remove = append(result.remove, old)
		}
		if !have.is(old) && have.isFile() {
			result.edited = append(result.edited, old.Path)
		}
		if have.hasContentOtherThan(old) {
			result.overwritten = append(result.overwritten, old.Path)
		}
	}
	for _, entry := range to {
		old, wasTracked := tracked[entry.Path]
		have, err := disk.look(entry.Path, old == entry)
		if err != nil {
			return nil, err
		}
		result.versions = append(result.versions, have.version)
		// As in git, a commit that changes a mode does so also where modes are not compared.
		if have.is(entry) && (have.mode == entry.Mode || !wasTracked || old.Mode == entry.Mode) {
			if have.placeholder != "" {
				result.placeholders = append(result.placeholders, placeholder{entry.Path, have.placeholder})
			}
			continue
		}
		result.write = append(result.write, entry)
		if old.Mode == entry.Mode && c.isDeclared(entry.Path) {
			result.keepMode[entry.Path] = true
		}
		if have.hasContentOtherThan(old) && have.hasContentOtherThan(entry) {
			result.overwritten = append(result.overwritten, entry.Path)
		}
		// A submodule's folder holds nothing of ours, and a path that changes type is briefly gone.
		mayBeGone := old.Mode == filemode.Submodule || (resumed && old != entry)
		if wasTracked && !have.is(old) && (have.mode != filemode.Empty || !mayBeGone) {
			result.edited = append(result.edited, entry.Path)
		} else if obstacle := have.obstacle(c.dir, entry.Path, tracked); obstacle != "" && !slices.Contains(result.inTheWay, obstacle) {
			result.inTheWay = append(result.inTheWay, obstacle)
		}
	}
	return result, nil
}

// obstacle returns something untracked that keeps a file from being put at name.
func (f diskEntry) obstacle(dir *os.Root, name string, tracked map[string]gitrepo.Entry) string {
	candidate := f.blocker
	if f.isFile() {
		candidate = name
	}
	if f.mode == filemode.Dir {
		// The only failure is one to read a folder, which then counts as in the way.
		_ = fs.WalkDir(hostfs.RootFS{Root: dir}, name, func(inner string, entry fs.DirEntry, err error) error {
			if _, ours := tracked[inner]; err != nil || (!entry.IsDir() && !ours) {
				candidate = inner
				return fs.SkipAll
			}
			return nil
		})
	}
	if _, ours := tracked[candidate]; ours {
		return ""
	}
	return candidate
}

func byPath(entries []gitrepo.Entry) map[string]gitrepo.Entry {
	paths := make(map[string]gitrepo.Entry, len(entries))
	for _, entry := range entries {
		paths[entry.Path] = entry
	}
	return paths
}
