package crashtest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// An image is a copy in memory of some folders, parents first.
type image []imaged

type imaged struct {
	path     string
	mode     fs.FileMode
	modified time.Time
	// content is a link's target.
	content string
}

func takeImage(folders ...string) (taken image, err error) {
	for _, folder := range folders {
		err = errors.Join(err, filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
			if err != nil {
				return err
			}
			entry := imaged{path: path, mode: info.Mode(), modified: info.ModTime()}
			if info.Mode().IsRegular() {
				var data []byte
				data, err = os.ReadFile(path)
				entry.content = string(data)
			} else if !info.IsDir() {
				entry.content, err = os.Readlink(path)
			}
			taken = append(taken, entry)
			return err
		}))
	}
	return taken, err
}

// restore needs the folders to be gone.
func (i image) restore() (err error) {
	for _, entry := range i {
		switch entry.mode.Type() {
		case fs.ModeDir:
			err = errors.Join(err, os.Mkdir(entry.path, 0o700))
		case fs.ModeSymlink:
			err = errors.Join(err, os.Symlink(entry.content, entry.path))
		default:
			err = errors.Join(err, os.WriteFile(entry.path, []byte(entry.content), 0o600), os.Chtimes(entry.path, entry.modified, entry.modified))
		}
	}
	for _, entry := range slices.Backward(i) {
		if entry.mode.Type() != fs.ModeSymlink {
			err = errors.Join(err, os.Chmod(entry.path, entry.mode))
		}
	}
	return err
}

// wipe removes folders, even those that their owner may not write in.
func wipe(folders ...string) (err error) {
	for _, folder := range folders {
		if os.RemoveAll(folder) == nil {
			continue
		}
		_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				err = os.Chmod(path, 0o700)
			}
			return err
		})
		err = errors.Join(err, os.RemoveAll(folder))
	}
	return err
}
