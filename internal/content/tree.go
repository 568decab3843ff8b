package content

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

// tree returns the files of the repository, the host or a git resolver, and
// the name that ref has among them.
func (s *Store) tree(ctx context.Context, ref Ref) (fs.FS, string, error) {
	switch ref.Origin {
	case Repo:
		return s.Repo, ref.Path, nil
	case Host:
		return hostTree{s.Host}, path.Join(".", ref.Path), nil
	}
	files, err := s.gitTree(ctx, ref.Origin)
	if err != nil {
		return nil, "", cannotFetch(ref, err)
	}
	return files, ref.Path, nil
}

func (s *Store) openFile(ctx context.Context, ref Ref) (io.ReadCloser, error) {
	files, name, err := s.tree(ctx, ref)
	if err != nil {
		return nil, err
	}
	file, err := files.Open(name)
	if err != nil {
		return nil, nameOrigin(ref, err)
	}
	return unlessPlaceholder(ref, file)
}

func (s *Store) statFile(ctx context.Context, ref Ref) (Info, error) {
	files, name, err := s.tree(ctx, ref)
	if err != nil {
		return Info{}, err
	}
	info, err := fs.Stat(files, name)
	switch {
	case err != nil:
		return Info{}, nameOrigin(ref, err)
	case info.IsDir():
		return Info{IsDir: true}, nil
	}
	return Info{Size: info.Size()}, nil
}

// nameOrigin keeps a fault in another repository from passing for one in ours.
func nameOrigin(ref Ref, err error) error {
	if err == nil || !ref.Remote() {
		return err
	}
	return fmt.Errorf("in [git.%s]: %w", ref.Origin, err)
}

// hostTree is the host as an fs.FS, under hostfs's rules for links. Its Open
// takes only files; Stat and ReadDir serve for folders.
type hostTree struct{ host *hostfs.FS }

func (h hostTree) Open(name string) (fs.File, error) {
	file, err := h.host.Open(path.Join("/", name))
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (h hostTree) Stat(name string) (fs.FileInfo, error) {
	name = path.Join("/", name)
	if _, err := h.host.Stat(name); err != nil {
		return nil, err
	}
	return os.Stat(name)
}

func (h hostTree) ReadDir(name string) ([]fs.DirEntry, error) {
	dir, err := h.host.OpenDir(path.Join("/", name))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}
