package hierarchy

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

// lyraproj/hiera checks paths on the host. A repository gets a root under which
// nothing can exist, so that its files are only ever read through its FS.
const repositoryRoot = "/dev/null/repository"

// A store holds the files. A name in it is a path in fsys, or an absolute path
// on the host when it lies outside.
type store struct {
	fsys     fs.FS
	dir      string   // as the user wrote it; empty for a repository
	root     string   // absolute
	observer Observer // may be nil
}

// An Observer is told the result of each access to a file.
type Observer interface {
	Stat(name string, info fs.FileInfo, err error)
	List(name string, entries []fs.DirEntry, err error)
	Read(name string, text []byte, err error)
}

func newStore(fsys fs.FS, dir string, observer Observer) (store, error) {
	if dir == "" {
		return store{fsys: fsys, root: repositoryRoot, observer: observer}, nil
	}
	root, err := filepath.Abs(dir)
	return store{fsys: fsys, dir: dir, root: root, observer: observer}, err
}

func (s store) name(absolute string) string {
	if name, err := filepath.Rel(s.root, absolute); err == nil && filepath.IsLocal(name) {
		return name
	}
	return absolute
}

func (s store) isOutside(name string) bool { return s.dir == "" && filepath.IsAbs(name) }

func (s store) display(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.dir, name)
}

func (s store) locate(name string) (fs.FS, string) {
	if filepath.IsAbs(name) {
		return os.DirFS("/"), filepath.Join(".", name)
	}
	return s.fsys, name
}

func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

// stat returns nil for a file that is not there.
func (s store) stat(name string) (fs.FileInfo, error) {
	info, err := fs.Stat(s.locate(name))
	if s.observer != nil {
		s.observer.Stat(name, info, err)
	}
	if err != nil && !missing(err) {
		return nil, s.unreadable(name, err)
	}
	return info, nil
}

func (s store) list(name string) ([]fs.DirEntry, error) {
	info, err := s.stat(name)
	if info == nil || !info.IsDir() {
		return nil, err
	}
	entries, err := fs.ReadDir(s.locate(name))
	if s.observer != nil {
		s.observer.List(name, entries, err)
	}
	if err != nil {
		return nil, s.unreadable(name, err)
	}
	return entries, nil
}

// read returns the clean text of a file, and whether it is there.
func (s store) read(name string) (text []byte, exists bool, err error) {
	info, err := s.stat(name)
	if info == nil {
		return nil, false, err
	}
	if !info.Mode().IsRegular() {
		return nil, true, &input.Error{File: s.display(name), Cause: "this is not a regular file; correct the path that names it"}
	}
	if s.observer != nil {
		defer func() { s.observer.Read(name, text, err) }()
	}
	fsys, path := s.locate(name)
	file, err := fsys.Open(path)
	if err != nil {
		return nil, true, s.unreadable(name, err)
	}
	defer file.Close()
	text, err = input.Read(s.display(name), file)
	return text, true, err
}

func (s store) unreadable(name string, err error) error {
	if inner := new(fs.PathError); errors.As(err, &inner) {
		err = inner.Err
	}
	return &input.Error{File: s.display(name), Cause: "cannot read it: " + err.Error()}
}

func (s store) absolute(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.root, name)
}
