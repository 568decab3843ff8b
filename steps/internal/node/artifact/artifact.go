// Package artifact keeps the large files that nodes are made from: disk images,
// kernels and image archives. It downloads and verifies each once, and reads it
// again only when it may have changed. It knows nothing of what they hold.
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

// A Cache holds the file that one reference names. A file on the host is used
// where it is; any other is copied into the slot's folder.
type Cache struct {
	Host *step.Host
	// Dir is the slot's own, and is made when first needed.
	Dir string
	Ref content.Ref
}

// A File is on this machine, and verified. The zero File is one not yet fetched.
type File struct {
	Path string
	// SHA256 is in hex.
	SHA256 string
}

// A metadata says what the reference last held.
type metadata struct {
	// Source is a keyed digest of the reference and, for a local file, of its version.
	Source string `json:"source"`
	SHA256 string `json:"sha256"`
}

// Lookup returns the file if it is at hand. It writes nothing and asks no remote:
// one that has no digest is fetched once, and not followed.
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

// Refresh notes the digest of a local file, so that Lookup need not read it.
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

// identify returns what the reference holds now, as far as can be told here.
func (s Cache) identify(ctx context.Context) (seen metadata, cached bool, err error) {
	version := ""
	if !s.Ref.Remote() {
		if version, err = s.version(); err != nil {
			return metadata{}, false, err
		}
	}
	seen.Source = s.Host.Key.Digest(s.Ref.Origin, s.Ref.Path, version)
	var last metadata
	// A note is only a cache, so a damaged one counts as missing.
	if text, err := os.ReadFile(filepath.Join(s.Dir, metadataFile)); err == nil && json.Unmarshal(text, &last) == nil {
		cached = last.Source == seen.Source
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
