package hostfs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

const compareChunk = 32 << 10

// Lstat describes what is at path, even if that is a link.
func (f *FS) Lstat(path string) (Info, error) {
	_, info, err := f.find(path)
	return info, pathError("read", path, err)
}

// Stat describes what path leads to, through trusted links.
func (f *FS) Stat(path string) (Info, error) {
	_, info, err := f.follow(path)
	return info, pathError("read", path, err)
}

// Open opens the regular file that path leads to, for reading.
func (f *FS) Open(path string) (*os.File, error) {
	return f.openFile(path, 0)
}

// OpenDir opens the folder that path leads to.
func (f *FS) OpenDir(path string) (*os.File, error) {
	return f.openFile(path, fs.ModeDir)
}

func (f *FS) openFile(path string, want fs.FileMode) (*os.File, error) {
	fd, err := f.openFD(path, want)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

func (f *FS) openFD(path string, want fs.FileMode) (int, error) {
	e, info, err := f.follow(path)
	if err != nil {
		return -1, pathError("read", path, err)
	}
	if info.Type != want {
		return -1, pathError("read", path, errors.New("it is "+info.What()))
	}
	fd, err := e.open(info)
	return fd, pathError("read", path, err)
}

// ReadFile returns the content of a regular file of at most limit bytes.
func (f *FS) ReadFile(path string, limit int64) ([]byte, error) {
	fd, err := f.openFD(path, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	return readAtMost(path, rawFile(fd), limit)
}

func readAtMost(path string, file io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err == nil && int64(len(data)) > limit {
		return nil, pathError("read", path, fmt.Errorf("it is larger than %d bytes", limit))
	}
	return data, pathError("read", path, err)
}

// ReadDir returns the names in a folder, sorted.
func (f *FS) ReadDir(path string) ([]string, error) {
	folder, err := f.OpenDir(path)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

// Equal reports whether the regular file at path holds exactly what want
// yields. It streams both, and stops at the first difference.
func (f *FS) Equal(path string, want io.Reader) (bool, error) {
	fd, err := f.openFD(path, 0)
	if err != nil {
		return false, err
	}
	defer unix.Close(fd)
	return f.equal(path, rawFile(fd), want)
}

func (f *FS) equal(path string, have, want io.Reader) (bool, error) {
	if f.compare == nil {
		f.compare = make([]byte, 2*compareChunk)
	}
	haveChunk, wantChunk := f.compare[:compareChunk], f.compare[compareChunk:]
	for {
		n, err := fill(have, haveChunk)
		if err != nil {
			return false, pathError("read", path, err)
		}
		m, err := fill(want, wantChunk)
		if err != nil {
			return false, err
		}
		if same := bytes.Equal(haveChunk[:n], wantChunk[:m]); !same || n < compareChunk {
			return same, nil
		}
	}
}

// fill reads until chunk is full or r ends. Unlike io.ReadFull, it lets a
// reader's own io.ErrUnexpectedEOF through as the error that it is.
func fill(r io.Reader, chunk []byte) (int, error) {
	total := 0
	for total < len(chunk) {
		n, err := r.Read(chunk[total:])
		total += n
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return total, err
		}
	}
	return total, nil
}

// A sizedFile saves a system call for each file. A short read that ends at the size which
// stat gave is the end, so no further read is needed to see that.
type sizedFile struct {
	file rawFile
	left int64
}

func (s *sizedFile) Read(p []byte) (int, error) {
	n, err := s.file.Read(p)
	if s.left -= int64(n); err == nil && s.left == 0 && 0 < n && n < len(p) {
		err = io.EOF
	}
	return n, err
}

// rawFile reads a descriptor without the system calls that os.File adds.
type rawFile int

func (fd rawFile) Read(p []byte) (int, error) {
	n, err := unix.Read(int(fd), p)
	switch {
	case errors.Is(err, unix.EINTR):
		return 0, nil
	case err != nil:
		return 0, err
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}
