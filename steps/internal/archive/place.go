package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

// A placer applies strip and exclude: it turns entries' paths into paths from dest,
// and fails if strip would lose a file.
type placer struct {
	strip   int
	exclude exclusions
	// lenient lets strip drop files. A rollback must be able to go back to a version
	// that an older agent accepted.
	lenient bool
	// prefixes holds, for each file's new path, the parts that it lost.
	prefixes map[string]string
	// topPerms is the narrowest mode of the stripped folders.
	topPerms fs.FileMode
}

func (a *Archive) newPlacer(lenient bool) *placer {
	return &placer{strip: a.Strip, exclude: a.Exclude, lenient: lenient, prefixes: map[string]string{}, topPerms: hostfs.NewDirPerms}
}

// split returns the stripped part of a path and the rest. Either is "." if it is empty.
// As in tar, a leading "/" is dropped, and a leading "." is a part that strip counts.
func (p *placer) split(name string) (prefix, rest string, err error) {
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
	if slices.Contains(parts, "..") {
		return "", "", errors.New(`its path has a "..", so it could land outside`)
	}
	cut := min(p.strip, len(parts))
	return path.Clean(strings.Join(parts[:cut], "/")), path.Clean(strings.Join(parts[cut:], "/")), nil
}

// place returns an entry's path from dest, which is "." for one that is left out.
func (p *placer) place(e entry) (string, error) {
	prefix, name, err := p.split(e.name)
	whole, kind := path.Join(prefix, name), e.mode.Type()
	switch {
	case err != nil:
		return "", err
	case whole == ".", hostfs.Within(whole, "__MACOSX"), p.exclude.matches(prefix, name):
		return ".", nil
	case p.strip == 0:
		return name, nil
	case kind == fs.ModeDir:
		if name == "." && e.mode&worldSearch == 0 {
			p.topPerms &= e.mode | ownerPerms
		}
		return name, nil
	case p.lenient, kind != 0 && kind != fs.ModeSymlink, isFinderFile(whole):
		return name, nil
	case name == ".":
		return "", fmt.Errorf("strip = %d would drop it; lower strip, or name it in exclude", p.strip)
	}
	if earlier, found := p.prefixes[name]; found && earlier != prefix {
		return "", fmt.Errorf("strip = %d would put it in the place of %q; lower strip, or name one in exclude", p.strip, path.Join(earlier, name))
	}
	if len(p.prefixes) < maxEntries {
		p.prefixes[name] = prefix
	}
	return name, nil
}

// isFinderFile reports whether macOS put the entry there, beside the real ones.
func isFinderFile(name string) bool {
	return strings.HasPrefix(path.Base(name), "._") || path.Base(name) == ".DS_Store"
}

// exclusions are the patterns of exclude.
type exclusions []string

// matches reports whether an entry, or a folder that it is in, is excluded. name is its
// path from dest, and prefix what strip took away.
func (x exclusions) matches(prefix, name string) bool {
	return slices.ContainsFunc(x, func(pattern string) bool {
		if strings.HasPrefix(pattern, "/") || strings.HasPrefix(pattern, "./") {
			return doublestar.MatchUnvalidated(path.Join(".", pattern, "**"), name)
		}
		return doublestar.MatchUnvalidated(path.Join("**", pattern, "**"), path.Join(prefix, name))
	})
}

func (x exclusions) validate() error {
	for _, pattern := range x {
		if path.Join(".", pattern) == "." || slices.Contains(strings.Split(pattern, "/"), "..") || !doublestar.ValidatePattern(pattern) {
			return fmt.Errorf(`%q is not a pattern for entries; name a file or folder, without "..", and close each [ and {`, pattern)
		}
	}
	return nil
}
