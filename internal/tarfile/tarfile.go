// Package tarfile copies files into a tar archive for another host. It reads no archive.
package tarfile

import (
	"archive/tar"
	"io"
	"io/fs"
	"os"
)

// Add keeps what git would: a folder, a link, or a file with its executable bit. It passes over
// anything else. Unlike tar.Writer.AddFS, it makes root the owner and lets everyone read,
// whatever the umask of the checkout.
func Add(archive *tar.Writer, name, from string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: 0o755, ModTime: info.ModTime()}
	switch {
	case info.IsDir():
		header.Typeflag = tar.TypeDir
		return archive.WriteHeader(header)
	case info.Mode()&fs.ModeSymlink != 0:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = os.Readlink(from); err != nil {
			return err
		}
		return archive.WriteHeader(header)
	case !info.Mode().IsRegular():
		return nil
	case info.Mode()&0o100 == 0:
		header.Mode = 0o644
	}
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	header.Size = info.Size()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
}
