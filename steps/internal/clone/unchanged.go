package clone

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/internal/statcache"
)

// Each checkout has a sheet in the stat cache, with the hash of each tracked file. Once it is
// found clean, the sheet says that too, and later runs read neither the commit nor the index.

// sheetPrefix begins the purposes of the clone's sheet and of its submodules'.
func (j *job) sheetPrefix() string { return "clone " + j.Dest + "\x00" }

func (c *checkout) sheet() *statcache.Sheet { return c.job.known.Sheet(c.job.sheetPrefix() + c.path) }

// cleanVerdict names all but the tracked files that decides whether the checkout is clean.
// It is "" if some of that cannot be told without reading it.
func (c *checkout) cleanVerdict() string {
	if c.job.known == nil {
		return ""
	}
	index := settleFile(c.job.known, c.repo.Dir(), indexFile)
	if index.IsZero() {
		return ""
	}
	var packs statcache.Version // so that a clone which has lost its objects is looked at
	if info, err := c.repo.Dir().Lstat("objects/pack"); err == nil {
		packs = statcache.VersionOfInfo(info)
	}
	sum := sha256.New()
	fmt.Fprintln(sum, c.head.Commit, index, packs, c.job.AllowPlaceholders, c.repo.Config.IsFalse("core.filemode"))
	fmt.Fprintf(sum, "%q\n%s", slices.Sorted(slices.Values(c.job.Declared)), readSmall(c.dir, attributesFile))
	return string(sum.Sum(nil))
}

// isStill reports whether a verdict was reached before, and no tracked file has changed since.
func (c *checkout) isStill(verdict string) bool {
	top, err := c.dir.Open(".")
	if err != nil {
		return false
	}
	defer top.Close()
	return c.sheet().StillHolds(verdict, top)
}

// conclude stores that files are clean. The verdict is from before they were compared.
func (c *checkout) conclude(verdict string, files *changes) {
	if verdict != c.cleanVerdict() {
		verdict = ""
	}
	paths := make([]string, len(files.result))
	for i, entry := range files.result {
		paths[i] = entry.Path
	}
	c.sheet().Conclude(verdict, paths, files.versions)
}

func settleFile(cache *statcache.Cache, dir *os.Root, name string) statcache.Version {
	file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return statcache.Version{}
	}
	defer file.Close()
	return cache.Settle(int(file.Fd()))
}

// settle takes a name in the current folder, which is about to be read.
func (d *disk) settle(name string, info fs.FileInfo) statcache.Version {
	if !d.cache.MaySettle(statcache.VersionOfInfo(info)) {
		return statcache.Version{}
	}
	if info.Mode().IsRegular() {
		return settleFile(d.cache, d.current, name)
	}
	folder, err := d.current.Open(".")
	if err != nil {
		return statcache.Version{}
	}
	defer folder.Close()
	return d.cache.SettleAt(int(folder.Fd()), name)
}

func (d *disk) versionOf(name string) statcache.Version {
	info, err := d.current.Lstat(name)
	if err != nil {
		return statcache.Version{}
	}
	return statcache.VersionOfInfo(info)
}

// A remembered entry begins with one of these. Its hash follows, then under convertedMark
// its unconverted one, and then its placeholder.
const plainMark, convertedMark = "p", "c"

// remembered returns what had to be read to know f. crlf says that git converts its line ends.
func (f diskEntry) remembered(crlf bool) string {
	if crlf {
		return convertedMark + string(f.hash[:]) + string(f.unconverted[:]) + string(f.placeholder)
	}
	return plainMark + string(f.hash[:]) + string(f.placeholder)
}

// recallEntry undoes remembered. It fails for no value, and for one from under another rule for line ends.
func recallEntry(value string, info fs.FileInfo, crlf bool) (diskEntry, bool) {
	found := diskEntry{mode: modeOf(info)}
	mark, hashes := plainMark, []*plumbing.Hash{&found.hash}
	if crlf {
		mark, hashes = convertedMark, append(hashes, &found.unconverted)
	}
	rest, ok := strings.CutPrefix(value, mark)
	for _, hash := range hashes {
		rest = rest[copy(hash[:], rest):]
	}
	found.placeholder = input.Placeholder(rest)
	return found, ok
}
