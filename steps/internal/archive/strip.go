package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A stripper turns entries' paths into paths from dest, and fails if that would lose a file.
type stripper struct {
	count int
	// lenient lets files be dropped.
	lenient bool
	// prefixes holds, for each file's new path, the parts that it lost.
	prefixes map[string]string
	// topPerms is what the stripped folders let through.
	topPerms fs.FileMode
}

func newStripper(count int) *stripper {
	return &stripper{count: count, prefixes: map[string]string{}, topPerms: hostfs.NewDirPerms}
}

// stripper is lenient in a rollback, which must be able to go back to a version that
// an older agent accepted.
func (a *Archive) stripper(host *step.Host) *stripper {
	s := newStripper(a.Strip)
	s.lenient = host.Fallback
	return s
}

// split returns the stripped part of a path and the rest. Either is "." if it is empty.
// As in tar, a leading "." is a part that strip counts.
func (s *stripper) split(name string) (prefix, rest string, err error) {
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
	if path.IsAbs(name) || slices.Contains(parts, "..") {
		return "", "", errors.New(`its path is absolute or has a "..", so it could land outside`)
	}
	cut := min(s.count, len(parts))
	return path.Clean(strings.Join(parts[:cut], "/")), path.Clean(strings.Join(parts[cut:], "/")), nil
}

// place returns an entry's path from dest, which is "." for one that is left out.
func (s *stripper) place(e entry) (string, error) {
	prefix, name, err := s.split(e.name)
	kind := e.mode.Type()
	switch {
	case err != nil, s.count == 0:
		return name, err
	case kind == fs.ModeDir:
		// "./" is only the folder that the archive was made in, often one from mktemp.
		if name == "." && prefix != "." && e.mode&worldSearch == 0 {
			s.topPerms &= e.mode | 0o700
		}
		return name, nil
	case s.lenient, kind != 0 && kind != fs.ModeSymlink, isFinderFile(e.name):
		return name, nil
	case name == ".":
		return "", fmt.Errorf("strip = %d would drop it; lower strip, or leave it out of the archive", s.count)
	}
	if earlier, found := s.prefixes[name]; found && earlier != prefix {
		return "", fmt.Errorf("strip = %d would put it in the place of %q; lower strip", s.count, path.Join(earlier, name))
	}
	if len(s.prefixes) < maxEntries {
		s.prefixes[name] = prefix
	}
	return name, nil
}

// isFinderFile reports whether macOS put the entry there, beside the real ones.
func isFinderFile(name string) bool {
	return strings.HasPrefix(path.Base(name), "._") || path.Base(name) == ".DS_Store"
}

// tryStrip places every entry, and writes nothing. stream is the archive from its start.
func (a *Archive) tryStrip(ctx context.Context, host *step.Host, kind format, stream io.Reader) error {
	s := a.stripper(host)
	place := func(e entry) error {
		_, err := s.place(e)
		return e.wrap(err)
	}
	if kind != zipFile {
		return eachInTar(kind, stream, place)
	}
	source, err := host.Content.Open(ctx, *a.Src)
	if err != nil {
		return err
	}
	defer source.Close()
	seekable, ok := source.(interface {
		io.ReaderAt
		io.Seeker
	})
	if !ok {
		return nil // its index is out of reach until it is unpacked
	}
	size, err := seekable.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	return eachZipMember(seekable, size, place)
}
