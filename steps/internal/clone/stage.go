package clone

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strconv"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

// A stage holds new files, by number, in the git directory, until each is
// renamed into the working copy. So no file there is ever half written.
type stage struct {
	work, dir *os.Root
	repo      *gitrepo.Repository
	name      string
	folders   map[string]bool // of the working copy, known to be real
	setAside  []string
}

func newStage(work *os.Root, repo *gitrepo.Repository) (*stage, error) {
	name := gitrepo.TempName()
	if err := repo.Dir().Mkdir(name, 0o700); err != nil {
		return nil, err
	}
	dir, err := repo.Dir().OpenRoot(name)
	return &stage{work: work, dir: dir, repo: repo, name: name, folders: map[string]bool{".": true}}, err
}

// discard may fail: the next run clears leftovers.
func (s *stage) discard() {
	_ = s.dir.Close()
	_ = s.repo.Dir().RemoveAll(s.name)
}

func (s *stage) fill(ctx context.Context, entries []gitrepo.Entry) error {
	var files []string
	for i, entry := range entries {
		name := strconv.Itoa(i)
		if err := errors.Join(ctx.Err(), s.add(name, entry)); err != nil {
			return fmt.Errorf("cannot write %s: %w", entry.Path, err)
		}
		if entry.Mode != filemode.Submodule && entry.Mode != filemode.Symlink {
			files = append(files, name)
		}
	}
	return gitrepo.Sync(s.dir, files)
}

func (s *stage) add(name string, entry gitrepo.Entry) error {
	if entry.Mode == filemode.Submodule {
		return nil
	}
	if entry.Mode == filemode.Symlink {
		target, err := s.repo.SmallBlob(entry.Hash)
		if err != nil {
			return err
		}
		return s.dir.Symlink(target, name)
	}
	mode := fs.FileMode(0o644)
	if entry.Mode == filemode.Executable {
		mode = 0o755
	}
	return s.repo.UseBlob(entry.Hash, func(content *io.SectionReader) error {
		file, err := s.dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Chmod(mode), file.Close())
	})
}

// install changes the working copy, and returns a warning for all it set aside.
func (s *stage) install(files *changes) ([]string, error) {
	var touched []string
	for _, entry := range files.remove {
		// A submodule's folder goes only if it is empty.
		if err := s.work.Remove(entry.Path); err != nil && entry.Mode != filemode.Submodule {
			return nil, err
		}
		folder := path.Dir(entry.Path)
		for folder != "." && s.work.Remove(folder) == nil {
			folder = path.Dir(folder)
		}
		touched = append(touched, folder)
	}
	for i, entry := range files.write {
		if err := s.place(strconv.Itoa(i), entry, files.keepMode[entry.Path]); err != nil {
			return s.setAside, fmt.Errorf("cannot write %s: %w", entry.Path, err)
		}
	}
	for _, folder := range touched {
		if info, err := s.work.Lstat(folder); err == nil && info.IsDir() {
			s.folders[folder] = true
		}
	}
	var folders []string
	for folder := range s.folders {
		folders = append(folders, folder)
	}
	return s.setAside, gitrepo.Sync(s.work, folders)
}

func (s *stage) place(staged string, entry gitrepo.Entry, keepMode bool) error {
	if err := s.makeFolder(path.Dir(entry.Path)); err != nil {
		return err
	}
	info, err := s.work.Lstat(entry.Path)
	exists := err == nil
	if entry.Mode == filemode.Submodule {
		if exists && !info.IsDir() {
			if err := s.work.Remove(entry.Path); err != nil {
				return err
			}
		}
		return s.makeFolder(entry.Path)
	}
	if exists && info.IsDir() && !s.removeEmpty(entry.Path) {
		if err := s.moveAside(entry.Path); err != nil {
			return err
		}
	}
	if exists && info.Mode().IsRegular() && entry.Mode != filemode.Symlink {
		if err := s.inheritMode(staged, entry, info, keepMode); err != nil {
			return err
		}
	}
	from, err := s.dir.Open(".")
	if err != nil {
		return err
	}
	defer from.Close()
	into, err := s.work.Open(path.Dir(entry.Path))
	if err != nil {
		return err
	}
	defer into.Close()
	return unix.Renameat(int(from.Fd()), staged, int(into.Fd()), path.Base(entry.Path))
}

func (s *stage) makeFolder(name string) error {
	if s.folders[name] {
		return nil
	}
	if err := s.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	s.folders[name] = true
	if info, err := s.work.Lstat(name); err == nil {
		if info.IsDir() {
			return nil
		}
		if err := s.moveAside(name); err != nil {
			return err
		}
	}
	return errors.Join(s.work.Mkdir(name, hostfs.NewDirPerms), s.work.Chmod(name, hostfs.NewDirPerms))
}

// removeEmpty removes a folder that holds nothing but folders.
func (s *stage) removeEmpty(name string) bool {
	entries, _ := fs.ReadDir(hostfs.RootFS{Root: s.work}, name) // what cannot be listed will not be removed
	for _, entry := range entries {
		if !entry.IsDir() || !s.removeEmpty(name+"/"+entry.Name()) {
			return false
		}
	}
	return s.work.Remove(name) == nil
}

// moveAside is for force, which may overwrite a file but never deletes more.
func (s *stage) moveAside(name string) error {
	for n := 1; ; n++ {
		aside := fmt.Sprintf("%s.untracked-%d", name, n)
		if _, err := s.work.Lstat(aside); err != nil {
			s.setAside = append(s.setAside, fmt.Sprintf("%s in %s was in the way, and is now %s", name, s.work.Name(), aside))
			return s.work.Rename(name, aside)
		}
	}
}
