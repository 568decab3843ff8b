package content

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// RefusePlaceholders returns an error if the file at ref, or any file in the
// folder at ref, is a Git LFS pointer or ciphertext of git-crypt. It lets a
// compile refuse what Open would refuse halfway through a run. ref must be in
// the repository or on the host. Other faults are left for Open to report.
func (s *Store) RefusePlaceholders(ctx context.Context, ref Ref) error {
	files, name, err := s.tree(ctx, ref)
	if err != nil {
		return err
	}
	if snapshot, ok := files.(*gitrepo.Tree); ok {
		return snapshot.RefusePlaceholders(name) // it knows them without reading a file
	}
	return fs.WalkDir(files, name, func(found string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return nil //nolint:nilerr // see above
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case !entry.Type().IsRegular():
			return ctx.Err()
		}
		file, err := files.Open(found)
		if err != nil {
			return nil //nolint:nilerr // see above
		}
		defer file.Close()
		if ref.Origin == Host {
			found = path.Join("/", found)
		}
		return refusePlaceholder(Ref{Origin: ref.Origin, Path: found}, file)
	})
}

// refusePlaceholder looks at the start of an open file, and leaves its offset alone.
func refusePlaceholder(ref Ref, file io.Reader) error {
	if seekable, ok := file.(io.ReaderAt); ok {
		if placeholder := input.ReadPlaceholder(seekable); placeholder != "" {
			return errors.New("cannot read " + ref.String() + ": " + placeholder.Cause())
		}
	}
	return nil
}

// unlessPlaceholder returns file, or closes it and says why it cannot be used.
func unlessPlaceholder(ref Ref, file io.ReadCloser) (io.ReadCloser, error) {
	if err := refusePlaceholder(ref, file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
