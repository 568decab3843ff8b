package archive

import (
	"archive/tar"
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"
)

// An entry is one member of an archive, as the archive has it.
type entry struct {
	name     string
	mode     fs.FileMode
	modified time.Time
	// target is what a symbolic link points at, and original what a hard link shares.
	target, original string
	content          io.Reader
}

// wrap names the entry in err, if there is one.
func (e entry) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("entry %q: %w", e.name, withoutPath(err))
}

func eachInTar(f format, source io.Reader, add func(entry) error) error {
	stream, err := f.decompress(source)
	if err != nil {
		return damaged(err)
	}
	defer stream.Close()
	members := tar.NewReader(stream)
	for {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			// A compressed stream's checksum comes after the last member.
			_, err = io.Copy(io.Discard, stream)
			return damaged(err)
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return damaged(err)
		}
		e := entry{name: header.Name, mode: header.FileInfo().Mode() &^ fs.ModeType, modified: header.ModTime, content: members}
		switch header.Typeflag {
		case tar.TypeXGlobalHeader:
			continue
		case tar.TypeReg, tar.TypeGNUSparse, tar.TypeCont:
		case tar.TypeDir:
			e.mode |= fs.ModeDir
		case tar.TypeSymlink:
			e.mode, e.target = fs.ModeSymlink, header.Linkname
		case tar.TypeLink:
			e.original = header.Linkname
		default:
			e.mode = fs.ModeIrregular
		}
		if err := add(e); err != nil {
			return err
		}
	}
}

// eachInZip copies source to spool, because a zip file's index is at its end.
func eachInZip(source io.Reader, spool *os.File, add func(entry) error) error {
	size, err := io.Copy(spool, source)
	if err != nil {
		return withoutPath(err)
	}
	return eachZipMember(spool, size, add)
}

func eachZipMember(source io.ReaderAt, size int64, add func(entry) error) error {
	members, err := zip.NewReader(source, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return damaged(err)
	}
	for _, member := range members.File {
		if err := addMember(member, add); err != nil {
			return err
		}
	}
	return nil
}

func addMember(member *zip.File, add func(entry) error) error {
	const (
		encrypted   = 1
		madeOnFAT   = 0
		maxLinkSize = 4096
	)
	if member.Flags&encrypted != 0 {
		return fmt.Errorf("entry %q is encrypted", member.Name)
	}
	content, err := member.Open()
	if err != nil {
		return fmt.Errorf("entry %q: %w", member.Name, err)
	}
	defer content.Close()
	e := entry{name: member.Name, mode: member.Mode(), modified: member.Modified, content: content}
	if member.CreatorVersion>>8 == madeOnFAT {
		e.name = strings.ReplaceAll(e.name, `\`, "/")
	}
	switch {
	case strings.HasSuffix(e.name, "/"):
		e.mode |= fs.ModeDir | (e.mode&0o444)>>2 // without modes, a folder seems not to be searchable
	case e.mode.Perm() == 0:
		e.mode |= 0o644
	}
	if e.mode.Type() == fs.ModeSymlink {
		target, err := io.ReadAll(io.LimitReader(content, maxLinkSize))
		if err != nil {
			return damaged(err)
		}
		e.target = string(target)
	}
	return add(e)
}

func damaged(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("it is damaged, cut short or not an archive: %w", err)
}

// withoutPath drops the path from an error, since a staged one means nothing to users.
func withoutPath(err error) error {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		return withPath.Err
	}
	return err
}
