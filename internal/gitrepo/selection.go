package gitrepo

import (
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// A selection is one folder of a commit, with all that its links lead to.
type selection struct {
	repo    *Repository
	entries []Entry
	// spans has, for each path, the entries that are at or below it.
	spans  map[string]span
	chosen []bool
	// passed holds the folders on the way, which must be there even if nothing in them is chosen.
	passed map[string]bool
	// links waits to be followed.
	links []string
}

type span struct{ start, end int }

// selectFolder takes entries in the order of Repository.Entries.
func selectFolder(repo *Repository, entries []Entry, folder string) (*selection, error) {
	s := &selection{repo: repo, entries: entries, spans: map[string]span{".": {0, len(entries)}}, chosen: make([]bool, len(entries)), passed: map[string]bool{}}
	for i, entry := range entries {
		for name := entry.Path; name != "."; name = path.Dir(name) {
			known, ok := s.spans[name]
			if !ok {
				known.start = i
			}
			s.spans[name] = span{known.start, i + 1}
		}
	}
	taken := map[string]bool{"": true}
	for s.links = []string{folder}; len(s.links) > 0; s.links = s.links[1:] {
		reached, err := s.follow(s.links[0])
		if err != nil {
			return nil, err
		}
		if !taken[reached] {
			taken[reached] = true
			for i := s.spans[reached].start; i < s.spans[reached].end; i++ {
				s.choose(i)
			}
		}
	}
	return s, nil
}

func (s *selection) choose(i int) {
	if !s.chosen[i] && s.entries[i].Mode == filemode.Symlink {
		s.links = append(s.links, s.entries[i].Path)
	}
	s.chosen[i] = true
}

// follow walks a path as the kernel would, and chooses the links on the way. It returns
// where the walk ends, or "" if that is nowhere in the commit.
func (s *selection) follow(name string) (string, error) {
	reached, rest := ".", strings.Split(name, "/")
	for hops := 0; len(rest) > 0; {
		next := path.Join(reached, rest[0])
		rest = rest[1:]
		at, exists := s.spans[next]
		if !exists || at.start == at.end {
			return "", nil
		}
		entry := s.entries[at.start]
		if entry.Path != next {
			reached, s.passed[next] = next, true
			continue
		}
		if entry.Mode != filemode.Symlink {
			return next, nil
		}
		s.choose(at.start)
		target, err := s.repo.SmallBlob(entry.Hash)
		if hops++; err != nil || hops > maxLinkHops || path.IsAbs(target) {
			return "", err
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return reached, nil
}

func (s *selection) split() (inside, outside []Entry) {
	for i, entry := range s.entries {
		if s.chosen[i] {
			inside = append(inside, entry)
		} else {
			outside = append(outside, entry)
		}
	}
	return inside, outside
}
