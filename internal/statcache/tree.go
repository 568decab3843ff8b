package statcache

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// A sheet can stand for a whole tree, if its names are paths from the top folder. A run
// then needs no more than one stat for each path to know what it knew of the tree before.

// Conclude makes the sheet that of a tree with just these paths, which come folder by folder.
// The verdict must follow from their values, and from nothing that it does not spell out
// itself. It is dropped if a path has no value for the version that it was found in.
func (s *Sheet) Conclude(verdict string, paths []string, found []Version) {
	if s == nil {
		return
	}
	entries := make([]entry, 0, len(paths))
	for i, name := range paths {
		if value, ok := s.Get(name, found[i]); ok {
			entries = append(entries, entry{name: name, value: value, version: found[i]})
		} else {
			verdict = ""
		}
	}
	if verdict != "" && verdict != s.verdict {
		s.cache.unsaved += int64(len(entries)) * entryCost
	}
	s.entries, s.positions, s.verdict = entries, nil, verdict
}

// StillHolds reports whether verdict is the one that was concluded, and none of the paths
// below top has changed since. It follows no link.
func (s *Sheet) StillHolds(verdict string, top *os.File) bool {
	if s == nil || verdict == "" || verdict != s.verdict {
		return false
	}
	walk := descent{{fd: int(top.Fd())}}
	defer walk.ascendTo("")
	var st unix.Stat_t
	for _, e := range s.entries {
		cut := strings.LastIndexByte(e.name, '/') + 1
		folder, err := walk.enter(e.name[:cut])
		if err != nil || unix.Fstatat(folder, e.name[cut:], &st, unix.AT_SYMLINK_NOFOLLOW) != nil || VersionOf(&st) != e.version {
			return false
		}
	}
	return true
}

// A descent holds the open folders from the top of a tree down to one of them.
type descent []openFolder

type openFolder struct {
	// path ends in a slash, or is "" for the top.
	path string
	fd   int
}

func (d *descent) last() openFolder { return (*d)[len(*d)-1] }

func (d *descent) enter(path string) (int, error) {
	for d.ascendTo(path); d.last().path != path; {
		above := d.last()
		name, _, _ := strings.Cut(path[len(above.path):], "/")
		fd, err := unix.Openat(above.fd, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			return -1, err
		}
		*d = append(*d, openFolder{path[:len(above.path)+len(name)+1], fd})
	}
	return d.last().fd, nil
}

// ascendTo closes the folders that path is not in.
func (d *descent) ascendTo(path string) {
	for !strings.HasPrefix(path, d.last().path) {
		_ = unix.Close(d.last().fd) // opened only to walk from
		*d = (*d)[:len(*d)-1]
	}
}
