package mirror

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

// staged is outside what containers have mounted.
const staged = "staged"

// same goes by content and by the executable bit. A container may change the
// owner and the rest of the mode, as many images do when they start.
func (m Mirror) same(root *os.Root, e entry) (bool, error) {
	have, err := root.Lstat(e.name)
	switch {
	case err != nil || have.Mode().Type() != e.mode.Type():
		return false, nil //nolint:nilerr // whatever is in the way, put reports
	case e.mode.IsDir():
		return true, nil
	case e.mode.Type() == fs.ModeSymlink:
		want, err := fs.ReadLink(m.Files, e.original)
		target, _ := root.Readlink(e.name)
		return target == want, err
	}
	original, err := m.open(e)
	if err != nil {
		return false, err
	}
	defer original.Close()
	if info, err := original.Stat(); err != nil || info.Size() != have.Size() || e.mode&^have.Mode()&0o100 != 0 {
		return false, err
	}
	duplicate, err := root.OpenFile(e.name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false, err
	}
	defer duplicate.Close()
	a, b := sha256.New(), sha256.New()
	_, errA := io.Copy(a, original)
	_, errB := io.Copy(b, io.LimitReader(duplicate, have.Size()))
	return bytes.Equal(a.Sum(nil), b.Sum(nil)), errors.Join(errA, errB)
}

// open refuses a Git LFS pointer or git-crypt's ciphertext, also in a plain folder.
func (m Mirror) open(e entry) (fs.File, error) {
	file, err := m.Files.Open(e.original)
	if seekable, ok := file.(io.ReaderAt); ok && err == nil {
		if placeholder := input.ReadPlaceholder(seekable); placeholder != "" {
			return nil, errors.Join(errors.New("cannot read "+e.original+": "+placeholder.Cause()), file.Close())
		}
	}
	return file, err
}

// put syncs nothing: every run compares the copy before it starts a container.
func (m Mirror) put(root *os.Root, e entry) error {
	if e.name == top && !e.mode.IsDir() {
		return m.write(root, top, e) // in place, since a mount follows the inode
	}
	if err := root.RemoveAll(staged); err != nil {
		return err
	}
	var err error
	switch e.mode.Type() {
	case fs.ModeDir:
		if err = root.Mkdir(staged, 0o755); err == nil {
			err = root.Chmod(staged, 0o755)
		}
		_ = root.Remove(e.name) // a file or a link, if anything
	case fs.ModeSymlink:
		var target string
		if target, err = fs.ReadLink(m.Files, e.original); err == nil {
			err = root.Symlink(target, staged)
		}
	default:
		err = m.write(root, staged, e)
	}
	if err != nil {
		return err
	}
	return root.Rename(staged, e.name)
}

func (m Mirror) write(root *os.Root, name string, e entry) error {
	original, err := m.open(e)
	if err != nil {
		return err
	}
	defer original.Close()
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	size, err := io.Copy(file, original)
	return errors.Join(err, file.Truncate(size), file.Chmod(e.mode.Perm()), file.Close())
}
