package hostfs

import (
	"io/fs"
	"os"
)

// RootFS is os.Root.FS for names of any bytes: that one refuses a name that is not UTF-8.
type RootFS struct{ Root *os.Root }

var _ interface {
	fs.StatFS
	fs.ReadLinkFS
} = RootFS{}

// Open implements fs.FS.
func (r RootFS) Open(name string) (fs.File, error) {
	file, err := r.Root.Open(name)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Stat implements fs.StatFS.
func (r RootFS) Stat(name string) (fs.FileInfo, error) { return r.Root.Stat(name) }

// Lstat implements fs.ReadLinkFS.
func (r RootFS) Lstat(name string) (fs.FileInfo, error) { return r.Root.Lstat(name) }

// ReadLink implements fs.ReadLinkFS.
func (r RootFS) ReadLink(name string) (string, error) { return r.Root.Readlink(name) }
