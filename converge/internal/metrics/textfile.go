package metrics

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/hpt-agent/hpt-agent/internal/hostfs"
)

// WriteFile replaces the file at path whole, but does not sync it, since every
// run does this. The folder often belongs to the exporter's user, so no link in
// it is followed. One writer may go at a time.
func (p *Page) WriteFile(path string) error {
	if err := p.replace(path); err != nil {
		return fmt.Errorf("cannot write the metrics to %s: %w", path, err)
	}
	return nil
}

func (p *Page) replace(path string) error {
	var host hostfs.FS
	defer host.InvalidateCache()
	folder, err := host.OpenDir(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()

	dir, name := int(folder.Fd()), filepath.Base(path)
	staged := "." + name + ".tmp"
	_ = unix.Unlinkat(dir, staged, 0)
	fd, err := unix.Openat(dir, staged, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o644)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), staged)
	_, err = file.Write(p.text.Bytes())
	if err = errors.Join(err, file.Chmod(0o644), file.Close()); err == nil {
		err = unix.Renameat(dir, staged, dir, name)
	}
	if err != nil {
		_ = unix.Unlinkat(dir, staged, 0)
	}
	return err
}
