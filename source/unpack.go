package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/decompress"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
)

// maxUnpacked leaves room for the headers of the most entries.
const maxUnpacked = maxSize + maxEntries*4096

var errCopyDamaged = errors.New("the downloaded copy of the archive is damaged")

// A datedEntry dates an archive by something that its signature covers.
type datedEntry struct {
	Name string    `json:"name"`
	Time time.Time `json:"time"`
}

// checkEntries checks every entry, and returns the newest.
func (s *Source) checkEntries(ctx context.Context, a archive) (*datedEntry, error) {
	var newest datedEntry
	kinds, files, size := entryKinds{".": tar.TypeDir}, 0, int64(0)
	err := s.readArchive(ctx, a, func(name string, header *tar.Header, _ io.Reader) error {
		if header.ModTime.After(newest.Time) {
			newest = datedEntry{Name: name, Time: header.ModTime.UTC()}
		}
		if header.Typeflag != tar.TypeDir {
			files++
		}
		switch size += header.Size; {
		case header.Size > maxSize, size > maxSize:
			return errTooLarge
		case len(kinds) > maxEntries:
			return errTooMany
		}
		return kinds.add(name, header)
	})
	if err == nil && files == 0 {
		err = errors.New("cannot use the archive: it holds no file")
	}
	if err != nil {
		return nil, err
	}
	return &newest, nil
}

// entryKinds has the type flag of each path so far.
type entryKinds map[string]byte

// add refuses an entry that would replace another or be written through one.
func (k entryKinds) add(name string, header *tar.Header) error {
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeDir, tar.TypeSymlink:
	case tar.TypeLink:
		if k[entryName(header.Linkname)] != tar.TypeReg {
			return fmt.Errorf("%.200q is a hard link to %.200q, which is no file in it", name, header.Linkname)
		}
	default:
		return fmt.Errorf("%.200q is neither a file, a folder nor a link", name)
	}
	if kind, seen := k[name]; seen && (kind != tar.TypeDir || header.Typeflag != tar.TypeDir) {
		return fmt.Errorf("it holds the path %.200q twice", name)
	}
	k[name] = header.Typeflag
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if kind, seen := k[folder]; seen && kind != tar.TypeDir {
			return fmt.Errorf("%.200q lies below %.200q, which is no folder", name, folder)
		}
		k[folder] = tar.TypeDir
	}
	return nil
}

// unpack writes an archive that checkEntries has passed.
func (s *Source) unpack(ctx context.Context, a archive, draft *gitrepo.Draft) error {
	return s.readArchive(ctx, a, func(name string, header *tar.Header, content io.Reader) error {
		switch header.Typeflag {
		case tar.TypeDir:
			return draft.AddFolder(name)
		case tar.TypeSymlink:
			return draft.AddLink(name, header.Linkname)
		case tar.TypeLink:
			return draft.AddHardLink(name, entryName(header.Linkname))
		}
		return draft.AddFile(name, header.Mode&0o100 != 0, content)
	})
}

type entryVisitor func(name string, header *tar.Header, content io.Reader) error

// readArchive visits the entries of the downloaded copy, once that proves to be a.
func (s *Source) readArchive(ctx context.Context, a archive, visit entryVisitor) error {
	file, err := os.Open(filepath.Join(s.cache.Dir, archiveFile))
	if err != nil {
		return fmt.Errorf("%w: %w", errCopyDamaged, err)
	}
	defer file.Close()
	digest := sha256.New()
	size, err := io.Copy(digest, file)
	if err != nil || !bytes.Equal(digest.Sum(nil), a.Digests.SHA256) {
		return errCopyDamaged
	}
	unzipped, err := decompress.Gzip(io.NewSectionReader(file, 0, size))
	if err != nil {
		return errors.New("cannot use the archive: it is not compressed with gzip; make it with git archive or tar -czf")
	}
	stream := &io.LimitedReader{R: unzipped, N: maxUnpacked}
	if err = readEntries(ctx, stream, visit); stream.N == 0 {
		err = errTooLarge
	}
	if err != nil {
		return fmt.Errorf("cannot use the archive: %w", err)
	}
	return nil
}

func readEntries(ctx context.Context, stream io.Reader, visit entryVisitor) error {
	entries := tar.NewReader(stream)
	for ctx.Err() == nil {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return checkEnd(stream)
		} else if err != nil {
			return fmt.Errorf("it is cut short or damaged: %w", err)
		}
		name := entryName(header.Name)
		wanted := header.Typeflag != tar.TypeXGlobalHeader
		if wanted && (name != "." || header.Typeflag != tar.TypeDir) {
			wanted, err = checkPath(name)
		}
		if wanted {
			err = visit(name, header, entries)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// checkEnd reads on to gzip's checksum, which alone tells a whole archive from
// one that was cut between two entries. What follows that is ignored, as gzip does.
func checkEnd(rest io.Reader) error {
	if _, err := io.Copy(io.Discard, rest); err != nil && !errors.Is(err, gzip.ErrHeader) {
		return fmt.Errorf("it is cut short or damaged: %w", err)
	}
	return nil
}

// entryName drops what tar adds to a path, but cleans away no "..".
func entryName(written string) string {
	if name := strings.TrimSuffix(strings.TrimPrefix(written, "./"), "/"); name != "" {
		return name
	}
	return "."
}
