package docker

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	imagespec "github.com/moby/docker-image-spec/specs-go/v1"

	"github.com/hpt-agent/hpt-agent/internal/decompress"
)

// maxJSON bounds what is read of an archive's manifest, index or config.
const maxJSON = 1 << 20

// ArchiveIDs returns the IDs that an engine may give the one image in a "docker save" archive:
// first the digest of its config, then those of its manifests, which containerd's image store uses.
// The IDs are read from the archive, and not verified.
func ArchiveIDs(archive io.ReadSeeker) ([]string, error) {
	var images []struct{ Config string }
	var index struct{ Manifests []struct{ Digest string } }
	err := eachEntry(archive, func(name string, content io.Reader) error {
		switch name {
		case "manifest.json":
			return json.NewDecoder(content).Decode(&images)
		case "index.json":
			return json.NewDecoder(content).Decode(&index)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(images) != 1 {
		return nil, fmt.Errorf("it holds %d images as docker save writes them; it must hold one", len(images))
	}
	ids := []string{"sha256:" + digestIn(images[0].Config)}
	for _, manifest := range index.Manifests {
		ids = append(ids, manifest.Digest)
	}
	return ids, nil
}

// digestIn returns the digest in hex for which an entry is named.
func digestIn(name string) string { return strings.TrimSuffix(path.Base(name), ".json") }

// archiveConfig returns the config whose digest is id, or nil.
func archiveConfig(archive io.ReadSeeker, id string) (config *imagespec.DockerOCIImage, err error) {
	err = eachEntry(archive, func(name string, content io.Reader) error {
		if "sha256:"+digestIn(name) != id {
			return nil
		}
		text, err := io.ReadAll(content)
		if err != nil || fmt.Sprintf("sha256:%x", sha256.Sum256(text)) != id {
			return err
		}
		return json.Unmarshal(text, &config)
	})
	return config, err
}

// eachEntry gives visit the start of each entry, and then rewinds the archive.
func eachEntry(archive io.ReadSeeker, visit func(name string, content io.Reader) error) error {
	plain, err := uncompressed(archive)
	if err != nil {
		return err
	}
	entries := tar.NewReader(plain)
	for err == nil {
		var entry *tar.Header
		if entry, err = entries.Next(); err != nil {
			break
		}
		if failure := visit(path.Clean(entry.Name), io.LimitReader(entries, maxJSON)); failure != nil {
			err = errors.New(entry.Name + ": " + failure.Error()) // an empty entry's EOF is not the archive's
		}
	}
	_ = plain.Close() // it was only read
	if !errors.Is(err, io.EOF) {
		return fmt.Errorf("it is not what docker save writes: %w", err)
	}
	_, err = archive.Seek(0, io.SeekStart)
	return err
}

func uncompressed(archive io.ReadSeeker) (io.ReadCloser, error) {
	magic := make([]byte, 6)
	_, _ = io.ReadFull(archive, magic) // the tar reader reports a short file
	if _, err := archive.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	if format := decompress.Detect(magic); format != nil {
		return format(archive)
	}
	return seekable{archive}, nil
}

// seekable lets the tar reader skip the layers of a plain archive.
type seekable struct{ io.ReadSeeker }

func (seekable) Close() error { return nil }
