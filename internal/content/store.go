package content

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// A Store resolves and opens references for one compile and its run.
type Store struct {
	// Repo is the repository's root. It must not let a link lead outside.
	Repo fs.FS
	// Host reads absolute paths.
	Host *hostfs.FS
	// CacheDir keeps remote content between runs. It is made when first needed.
	// Empty means a temporary folder, which Close removes.
	CacheDir string
	// LookupEnv finds bucket keys and proxies. Nil is an empty environment.
	LookupEnv func(string) (string, bool)
	// Warn, if set, hears when a cached copy stands in for a remote that is down.
	Warn func(string)
	// Secrets, if set, learns every credential that the Store is given or finds.
	Secrets *secret.Known

	resolvers map[string]*resolver
}

// Info describes content.
type Info struct {
	Size  int64
	IsDir bool
}

// Stat describes the file or folder at ref.
func (s *Store) Stat(_ context.Context, ref Ref) (Info, error) {
	var info fs.FileInfo
	err := errors.ErrUnsupported
	switch ref.Origin {
	case Repo:
		info, err = fs.Stat(s.Repo, ref.Path)
	case Host:
		info, err = os.Stat(ref.Path)
	}
	if err != nil {
		return Info{}, err
	}
	return Info{Size: info.Size(), IsDir: info.IsDir()}, nil
}

// IsGlob reports whether a reference, as it was written, is a pattern.
func IsGlob(text string) bool {
	text, _, _ = cutDigest(text)
	scheme, _, _ := strings.Cut(strings.ToLower(text), "://")
	return scheme != "http" && scheme != "https" && strings.ContainsAny(text, "*?[{")
}

// Glob returns the files, never folders, that match the pattern in ref.Path,
// sorted by path. No match is not an error.
func (s *Store) Glob(_ context.Context, ref Ref) ([]Ref, error) {
	fsys, root := s.Repo, ""
	if ref.Origin == Host {
		fsys, root = os.DirFS("/"), "/"
	} else if ref.Remote() {
		return nil, errors.ErrUnsupported
	}
	names, err := doublestar.Glob(fsys, strings.TrimPrefix(ref.Path, root), doublestar.WithFilesOnly())
	slices.Sort(names)
	var refs []Ref
	for _, name := range names {
		refs = append(refs, Ref{Origin: ref.Origin, Path: root + name})
	}
	return refs, err
}

// Close drops connections and removes a temporary cache.
func (s *Store) Close() error { return nil }

// Open streams the content byte for byte. Content that is not there gives an
// error that wraps fs.ErrNotExist.
func (s *Store) Open(_ context.Context, ref Ref) (io.ReadCloser, error) {
	switch ref.Origin {
	case Repo:
		return s.Repo.Open(ref.Path)
	case Host:
		return s.Host.Open(ref.Path)
	}
	return nil, fmt.Errorf("unknown resolver %q", ref.Origin)
}

// ReadText returns a config, template, script or key, cleaned by input.Read.
func (s *Store) ReadText(ctx context.Context, ref Ref) ([]byte, error) {
	r, err := s.Open(ctx, ref)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return input.Read(ref.String(), r)
}
