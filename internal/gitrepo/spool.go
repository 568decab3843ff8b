package gitrepo

import (
	"bytes"
	"crypto/sha1"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"

	"github.com/go-git/go-git/v5/plumbing"
)

const maxSizeInMemory = 4 << 20

// A spool holds the content of one object: in memory, or if it is large, in a
// file without a name.
type spool struct {
	kind plumbing.ObjectType
	size int64
	data []byte
	file *os.File
}

func newSpool(scratch *os.Root, kind plumbing.ObjectType, size int64) (*spool, error) {
	if size < 0 {
		return nil, errors.New("an object has a negative size")
	}
	if size <= maxSizeInMemory {
		return &spool{kind: kind, size: size, data: make([]byte, 0, size)}, nil
	}
	name := TempName()
	file, err := scratch.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	_ = scratch.Remove(name) // or else it goes with the leftovers
	return &spool{kind: kind, size: size, file: file}, nil
}

func (s *spool) Write(p []byte) (int, error) {
	if s.file != nil {
		return s.file.Write(p)
	}
	s.data = append(s.data, p...)
	return len(p), nil
}

func (s *spool) reader() *io.SectionReader {
	if s.file != nil {
		return io.NewSectionReader(s.file, 0, s.size)
	}
	return io.NewSectionReader(bytes.NewReader(s.data), 0, s.size)
}

func (s *spool) copyTo(w io.Writer) (err error) {
	if s.file == nil {
		_, err = w.Write(s.data)
	} else {
		_, err = io.Copy(w, s.reader())
	}
	return err
}

func (s *spool) release() {
	if s.file != nil {
		_ = s.file.Close() // its content is no longer wanted
	}
}

// NewHasher returns a hash that gives an object's name once its content is
// written. It is for comparing; what arrives from a remote is named by go-git's
// slower hash, which detects crafted collisions.
func NewHasher(kind plumbing.ObjectType, size int64) hash.Hash {
	hasher := sha1.New()
	_, _ = fmt.Fprintf(hasher, "%s %d\x00", kind, size)
	return hasher
}
