package runenv

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

// A Tree is the configs to compile: a repository, or files with the folder of
// the first as their root.
type Tree struct {
	FS  fs.FS
	Dir string
	// Files is nil for a repository, and Revision is empty unless that was pulled.
	Files    []string
	Revision string
}

// configDirs returns the absolute paths of the repository, or of the files' folders.
func (t Tree) configDirs() (dirs []string) {
	typed := []string{t.Dir}
	for _, file := range t.Files {
		typed = append(typed, filepath.Dir(file))
	}
	for _, dir := range typed {
		if absolute, err := filepath.Abs(dir); err == nil && dir != "" {
			dirs = append(dirs, absolute)
		}
	}
	return dirs
}

// LocalTree opens what a user named: config files, or one repository.
func (e *Env) LocalTree(paths []string) (Tree, error) {
	local := Tree{Dir: filepath.Dir(paths[0]), Files: paths}
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return Tree{}, fmt.Errorf("cannot read the config: %w", err)
		case info.IsDir() && len(paths) > 1:
			return Tree{}, fmt.Errorf("%s is a folder; name either config files or one repository", path)
		case info.IsDir():
			local = Tree{Dir: path}
		}
	}
	dir, err := filepath.Abs(local.Dir)
	if err != nil {
		return Tree{}, err
	}
	// No link leads out of a root.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Tree{}, err
	}
	e.OnClose(func() { _ = root.Close() })
	local.Dir, local.FS = dir, hostfs.RootFS{Root: root}
	return local, nil
}
