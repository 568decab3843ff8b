package content

import (
	"context"
	"fmt"
	"io"
	"io/fs"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// A Store resolves and opens references for one compile and its run.
type Store struct {
	// Repo is the repository's root. It must not let a link lead outside.
	Repo fs.FS
	// Host reads absolute paths.
	Host *hostfs.FS
}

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
