package content

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/transfer"
)

// A Store resolves and opens references for one compile and its run, during
// which a remote reference keeps the content that it first had. Until one is
// read, it opens no connection and touches no cache. It is not safe for
// concurrent use, but several Stores and processes may share a CacheDir.
type Store struct {
	// Repo is the repository's root. It must not let a link lead outside.
	Repo fs.FS
	// Host reads absolute paths.
	Host *hostfs.FS
	// ConfigDirs are the absolute paths of the repository, or of the local configs' folders.
	ConfigDirs []string
	// CacheDir keeps remote content between runs. It is made when first needed.
	// Empty means a temporary folder, which Close removes.
	CacheDir string
	// LookupEnv finds bucket keys and proxies. Nil is an empty environment.
	LookupEnv func(string) (string, bool)
	// Warn, if set, hears when a cached copy stands in for a remote that is down.
	Warn func(string)
	// Secrets, if set, learns every credential that the Store is given or finds.
	Secrets *secret.Known
	// MustPin refuses remote content that could change while the config does not.
	MustPin bool

	// namedRelatively holds the host paths that Resolve has made of relative ones.
	namedRelatively map[string]bool
	// configSecrets and unrepeatable are for Setup.
	configSecrets []string
	unrepeatable  bool

	resolvers    map[string]*resolver
	deadlines    transfer.Deadlines
	outageBudget time.Duration // zero means defaultOutageBudget
	session      *session      // nil until remote content is read
}

// Info describes content.
type Info struct {
	Size  int64
	IsDir bool
}

// Open streams the content byte for byte. Content that is not there gives an
// error that wraps fs.ErrNotExist. A digest is checked before Open returns, and
// an input.Placeholder is refused.
func (s *Store) Open(ctx context.Context, ref Ref) (io.ReadCloser, error) {
	return s.open(ctx, ref, anySize)
}

// A File is content that can be read in any order.
type File interface {
	io.ReadSeekCloser
	io.ReaderAt
}

// OpenSeekable is Open for a look at parts of the content. It does not check the
// digest of a local file, so what it reads must not be acted on.
func (s *Store) OpenSeekable(ctx context.Context, ref Ref) (File, error) {
	if !s.isDownload(ref) {
		ref.SHA256 = ""
	}
	r, err := s.Open(ctx, ref)
	if err != nil {
		return nil, err
	}
	if file, ok := r.(File); ok {
		return file, nil
	}
	return nil, errors.Join(fmt.Errorf("cannot seek in %s", ref), r.Close())
}

// ReadText returns a config, template, script or key, cleaned by input.Read.
func (s *Store) ReadText(ctx context.Context, ref Ref) ([]byte, error) {
	r, err := s.open(ctx, ref, input.MaxSize)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return input.Read(ref.String(), r)
}

// ReadBytes is ReadText without the cleaning.
func (s *Store) ReadBytes(ctx context.Context, ref Ref) ([]byte, error) {
	r, err := s.open(ctx, ref, input.MaxSize)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, input.MaxSize+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", ref, err)
	}
	if len(data) > input.MaxSize {
		return nil, input.TooLarge(ref.String())
	}
	return data, nil
}

// open gives up on a download of more than limit bytes.
func (s *Store) open(ctx context.Context, ref Ref, limit int64) (io.ReadCloser, error) {
	if s.isDownload(ref) {
		file, err := s.download(ctx, ref, limit)
		if err != nil {
			return nil, cannotFetch(ref, err)
		}
		return unlessPlaceholder(ref, file)
	}
	if ref.SHA256 == "" {
		return s.openFile(ctx, ref)
	}
	return openVerified(ctx, ref, func() (io.ReadCloser, error) { return s.openFile(ctx, ref) })
}

// Stat describes the file or folder at ref. It downloads a remote file, which
// is then at hand for Open. In a bucket, a folder is a prefix that has objects.
func (s *Store) Stat(ctx context.Context, ref Ref) (Info, error) {
	if !s.isDownload(ref) {
		return s.statFile(ctx, ref)
	}
	info, err := s.statDownload(ctx, ref)
	if err != nil {
		return Info{}, cannotFetch(ref, err)
	}
	return info, nil
}

// Close drops connections, and trims the cache or removes a temporary one. A
// Store that is used again afterwards asks its remotes afresh.
func (s *Store) Close() error {
	if s.session == nil {
		return nil
	}
	err := s.session.close()
	s.session = nil
	return err
}

// isDownload reports whether ref is fetched by itself, not as part of a tree.
func (s *Store) isDownload(ref Ref) bool {
	return ref.Remote() && !s.isGit(ref.Origin)
}

func (s *Store) getenv(name string) string {
	if s.LookupEnv == nil {
		return ""
	}
	value, _ := s.LookupEnv(name)
	return value
}

func (s *Store) secrets() *secret.Known {
	if s.Secrets == nil {
		s.Secrets = new(secret.Known)
	}
	return s.Secrets
}

func cannotFetch(ref Ref, err error) error {
	if errors.Is(err, errTooLarge) {
		return input.TooLarge(ref.String())
	}
	return fmt.Errorf("cannot fetch %s: %w", ref, err)
}
