// Package artifact caches the large files that nodes are made from: disk images, kernels and image
// archives. It downloads and verifies each once, and reads it again only when it may have changed.
// It does not interpret their content.
package artifact

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

const metadataFile = "note.json"

// A Cache holds the file that one reference names. A file on the host is used where it is. Any
// other is copied into the cache's folder.
type Cache struct {
	Host *step.Host
	// Dir belongs to this cache alone, and is created when first needed.
	Dir string
	Ref content.Ref
}

// A File is on this machine, and verified. The zero File is one not yet fetched.
type File struct {
	Path string
	// SHA256 is in hex.
	SHA256 string
}

// metadata records the digest that the reference last had. The stat cache would not do: on a file
// system that it distrusts, every run would read gigabytes.
type metadata struct {
	// Source is a keyed digest of the reference and, for a local file, of its version.
	Source string `json:"source"`
	SHA256 string `json:"sha256"`
	// StatCache is the ID of the one that was in use when a local file was read, so that each full
	// run reads it again. It is empty if the file was so young that it could change unseen.
	StatCache string `json:"stat_cache,omitempty"`
}

// Lookup returns the file if it is cached or local. It writes nothing and makes no network request,
// so a URL without a digest is fetched only once.
func (s Cache) Lookup(ctx context.Context) (File, error) {
	seen, _, err := s.identify(ctx)
	if err != nil || seen.SHA256 == "" {
		return File{}, err
	}
	if s.Ref.Origin == content.Host {
		return File{Path: s.Ref.Path, SHA256: seen.SHA256}, nil
	}
	copied := filepath.Join(s.Dir, seen.SHA256)
	if _, err := os.Stat(copied); errors.Is(err, os.ErrNotExist) {
		return File{}, nil
	} else if err != nil {
		return File{}, err
	}
	return File{Path: copied, SHA256: seen.SHA256}, nil
}

// Refresh saves the digest of a local file, so that Lookup need not read it.
func (s Cache) Refresh(ctx context.Context) error {
	seen, cached, err := s.identify(ctx)
	if err != nil || cached || s.Ref.Remote() {
		return err
	}
	if err := s.save(seen); err != nil || s.Ref.Origin != content.Host {
		return err
	}
	return s.keepOnly("")
}

// identify returns the reference's current digest, if that is known without a download.
func (s Cache) identify(ctx context.Context) (seen metadata, cached bool, err error) {
	var version string
	known := s.Host.FS.StatCache
	if !s.Ref.Remote() {
		found, err := s.version()
		if err != nil {
			return metadata{}, false, err
		}
		if version = found.Text(); known.MaySettle(found) {
			seen.StatCache = known.ID()
		}
	}
	seen.Source = s.Host.Key.Digest(s.Ref.Origin, s.Ref.Path, version)
	var last metadata
	// The metadata can be rebuilt, so a damaged file counts as missing.
	if text, err := os.ReadFile(filepath.Join(s.Dir, metadataFile)); err == nil && json.Unmarshal(text, &last) == nil {
		// A command outside a run has no stat cache, and goes by the last run.
		isCurrent := known == nil || last.StatCache != "" && last.StatCache == seen.StatCache
		cached = last.Source == seen.Source && (s.Ref.Remote() || isCurrent)
	}
	switch {
	case s.Ref.Remote() && s.Ref.SHA256 != "":
		seen.SHA256 = s.Ref.SHA256
	case cached:
		seen.SHA256 = last.SHA256
	case !s.Ref.Remote():
		if seen.SHA256, err = s.digest(ctx); err != nil {
			return metadata{}, false, err
		}
	default:
		return seen, false, nil
	}
	return seen, cached, s.verify(seen.SHA256)
}

func (s Cache) verify(digest string) error {
	if s.Ref.SHA256 != "" && digest != s.Ref.SHA256 {
		return fmt.Errorf("cannot use %s: its sha256 is %s, not %s; if it was meant to change, update the digest", s.Ref, digest, s.Ref.SHA256)
	}
	return nil
}

func (s Cache) save(seen metadata) error {
	text, err := json.Marshal(seen)
	if err == nil {
		err = os.MkdirAll(s.Dir, 0o700)
	}
	if err != nil {
		return err
	}
	return s.Host.FS.Write(filepath.Join(s.Dir, metadataFile), bytes.NewReader(text), hostfs.WriteOptions{NewPerms: 0o600})
}

// keepOnly removes every copy but one.
func (s Cache) keepOnly(digest string) error {
	entries, err := os.ReadDir(s.Dir)
	for _, entry := range entries {
		if entry.Name() != metadataFile && entry.Name() != digest {
			err = errors.Join(err, os.Remove(filepath.Join(s.Dir, entry.Name())))
		}
	}
	return err
}
