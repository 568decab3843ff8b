// Package source pulls a repository, from git, a bucket or a plain folder, into an
// immutable snapshot on disk. It knows nothing of what the files mean.
//
// One process at a time may call Pull or Trim on a cache folder.
package source

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/hpt-agent/hpt-agent/internal/bucket"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
)

// Auth is the way into a server. All but Username are paths of files, which
// are read at each pull, so that a credential can be replaced at any time.
type Auth struct {
	Username, TokenFile, SSHKey, KnownHosts, CAFile string
}

// S3 says how to reach a bucket. Keys come from the environment.
type S3 struct {
	Endpoint, Region string
	// InstanceRole allows asking the cloud's metadata address for keys.
	InstanceRole bool
}

// Verify lists the keys that may sign a revision, as paths of files. With
// neither, nothing is verified.
type Verify struct {
	AllowedSigners, GPGKeyring string
	// AllowRewind admits a revision that is older than the last verified one.
	AllowRewind bool
}

// Options say what to pull, and where to keep it.
type Options struct {
	// URL is http(s)://, ssh://, user@host:path, file://, a path, or s3://
	// with a prefix or the key of a .tar.gz.
	URL string
	// Ref is a branch, tag or commit. The default is the remote's HEAD.
	Ref string
	// Path, if set, is the only folder that is wanted. The snapshot of a commit then
	// holds that and what its links lead to, and the rest only if a file in it names HPT_REPO.
	Path   string
	Auth   Auth
	S3     S3
	Verify Verify
	// CacheDir belongs to this package alone, and is made when first needed.
	CacheDir string
	// Floor is raised by each Pull that verifies a revision. The caller stores it
	// between pulls; without one, any signed revision is taken.
	Floor *Floor
	// Exclude lists folders that are no part of a plain folder even if they lie
	// in it, such as the caller's state. CacheDir never is.
	Exclude []string
	// Getenv finds the proxy settings and a bucket's keys. The default is os.Getenv.
	Getenv func(string) string
}

// A Source is a place to pull from. It is not safe for concurrent use.
type Source struct {
	// One of url and location is set.
	url      gitrepo.URL
	location bucket.Location
	options  Options
	cache    gitrepo.Cache
	// tip is the revision that the last Pull returned.
	tip string
}

// Open validates the options. It touches neither the disk nor the network.
func Open(options Options) (*Source, error) {
	s := &Source{options: options, cache: gitrepo.Cache{Dir: options.CacheDir, Folder: options.Path}}
	var err error
	if bucket.IsURL(options.URL) {
		if s.location, err = bucket.ParseURL(options.URL); err == nil && options.Ref != "" {
			err = fmt.Errorf("ref %q is set, but a bucket has no refs", options.Ref)
		}
	} else if s.url, err = gitrepo.ParseURL(options.URL); err == nil {
		err = gitrepo.CheckRef(options.Ref)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the source: %w", err)
	}
	return s, nil
}

// String returns the URL without credentials, or the absolute path.
func (s *Source) String() string {
	if s.isBucket() {
		return s.location.String()
	}
	return s.url.String()
}

// IsAtomic reports whether the source changes in one step, as git and an archive do.
// A prefix or a folder may be pulled halfway through an upload. It is known after a Pull.
func (s *Source) IsAtomic() bool {
	_, isCommit := gitrepo.Pinned(s.tip)
	return isCommit || s.isBucket() && s.isArchive()
}

// Pull returns what the source holds now, and writes nothing if that is cached.
func (s *Source) Pull(ctx context.Context) (*Snapshot, error) {
	s.tip = ""
	tree, err := s.pull(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot pull %s: %w", s, err)
	}
	s.tip = tree.Revision()
	return &Snapshot{tree: tree}, nil
}

func (s *Source) pull(ctx context.Context) (*gitrepo.Tree, error) {
	if s.options.CacheDir == "" {
		return nil, errors.New("no cache folder is set")
	}
	if s.isBucket() {
		return s.pullBucket(ctx)
	}
	if s.url.IsLocal() {
		dir, err := os.OpenRoot(s.String())
		if err != nil {
			return nil, err
		}
		defer dir.Close()
		if !gitrepo.IsRepository(dir) {
			return s.pullFolder(ctx, dir)
		}
	}
	return s.pullGit(ctx)
}

// PullRevision returns a revision that came before the one that Pull has just
// returned: one of its last 250 first parents or, outside git, a snapshot that
// is still cached. It must be signed like any other.
func (s *Source) PullRevision(ctx context.Context, revision string) (*Snapshot, error) {
	var tree *gitrepo.Tree
	var err error
	switch _, isCommit := gitrepo.Pinned(s.tip); {
	case s.tip == "":
		err = errors.New("the source has not been pulled")
	case revision == s.tip:
		tree, err = s.cache.Open(revision)
	case isCommit:
		tree, err = s.pullAncestor(ctx, revision)
	default:
		tree, err = s.reopen(revision)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot pull revision %.12s of %s: %w", revision, s, err)
	}
	return &Snapshot{tree: tree}, nil
}

// Cached returns a revision that was pulled before, without the network.
func Cached(cacheDir, revision string) (*Snapshot, error) { return CachedPath(cacheDir, revision, "") }

// CachedPath is Cached for a revision that was pulled with Options.Path.
func CachedPath(cacheDir, revision, path string) (*Snapshot, error) {
	tree, err := gitrepo.Cache{Dir: cacheDir, Folder: path}.Open(revision)
	if err != nil {
		return nil, err
	}
	return &Snapshot{tree: tree}, nil
}

// DropHistory frees the room that the git caches take, and keeps the snapshots.
func DropHistory(cacheDir string) { gitrepo.Cache{Dir: cacheDir}.DropMirrors() }

// Trim drops all snapshots but those to keep, what killed pulls left, and git
// caches that are stale or too large. Keep the revision last pulled too, or
// every pull has to write it again.
func Trim(cacheDir string, keep ...string) error {
	if err := (gitrepo.Cache{Dir: cacheDir}).Trim(keep...); err != nil {
		return fmt.Errorf("cannot trim the source cache: %w", err)
	}
	return nil
}
