package hostfs

import (
	"io/fs"
	"os"
	"strings"
)

// RootFS is os.Root.FS for names of any bytes: that one refuses a name that is not UTF-8.
type RootFS struct{ Root *os.Root }

var _ interface {
	fs.StatFS
	fs.ReadLinkFS
} = RootFS{}

// Open implements fs.FS.
func (r RootFS) Open(name string) (fs.File, error) {
	return atValidPath(name, func(name string) (fs.File, error) {
		file, err := r.Root.Open(name)
		if err != nil {
			return nil, err
		}
		return file, nil
	})
}

// Stat implements fs.StatFS.
func (r RootFS) Stat(name string) (fs.FileInfo, error) { return atValidPath(name, r.Root.Stat) }

// Lstat implements fs.ReadLinkFS.
func (r RootFS) Lstat(name string) (fs.FileInfo, error) { return atValidPath(name, r.Root.Lstat) }

// ReadLink implements fs.ReadLinkFS.
func (r RootFS) ReadLink(name string) (string, error) { return atValidPath(name, r.Root.Readlink) }

// atValidPath holds a name to every rule of fs.ValidPath but that it be UTF-8.
func atValidPath[T any](name string, call func(string) (T, error)) (result T, err error) {
	if !fs.ValidPath(strings.ToValidUTF8(name, "_")) {
		return result, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	return call(name)
}
