package content

import (
	"context"
	"io"
	"io/fs"
	"os"

	"github.com/hpt-agent/hpt-agent/internal/statcache"
)

// digestSheet holds the SHA-256 of files, in hex.
const digestSheet = "sha256"

func (s *Store) statCache() *statcache.Cache {
	if s.Host == nil {
		return nil
	}
	return s.Host.StatCache
}

// Version returns that of the file on this host which holds ref's content. It is zero if
// there is none; Open says why.
func (s *Store) Version(ctx context.Context, ref Ref) statcache.Version {
	var info fs.FileInfo
	if s.isDownload(ref) {
		if file, err := s.download(ctx, ref, anySize); err == nil {
			defer file.Close()
			info, _ = file.Stat()
		}
	} else if files, name, err := s.tree(ctx, ref); err == nil {
		info, _ = fs.Stat(files, name)
	}
	if info == nil {
		return statcache.Version{}
	}
	return statcache.VersionOfInfo(info)
}

// Settle is Cache.Settle for content that is about to be opened. The version counts only if
// Version still returns it once the content has been read.
func (s *Store) Settle(ctx context.Context, ref Ref) statcache.Version {
	if s.statCache() == nil {
		return statcache.Version{}
	}
	opened, err := s.OpenSeekable(ctx, ref)
	if err != nil {
		return statcache.Version{}
	}
	defer opened.Close()
	if file, ok := opened.(*os.File); ok {
		return s.statCache().Settle(int(file.Fd()))
	}
	return statcache.Version{}
}

// Digest returns the SHA-256 of the content in hex, and reads it only if it may have changed.
func (s *Store) Digest(ctx context.Context, ref Ref) (string, error) {
	opened, err := s.Open(ctx, ref)
	if err != nil {
		return "", err
	}
	defer opened.Close()
	return digestOf(ctx, s.statCache(), ref.String(), opened)
}

func digestOf(ctx context.Context, cache *statcache.Cache, name string, opened io.ReadCloser) (string, error) {
	read := func() (string, error) {
		hashed := verify(ctx, opened, "")
		_, err := io.Copy(io.Discard, hashed)
		return hashed.digest(), err
	}
	if file, ok := opened.(*os.File); ok {
		return cache.Sheet(digestSheet).Derive(name, file, read)
	}
	return read()
}
