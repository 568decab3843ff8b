package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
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
	// single says that the archive is just this one file, compressed.
	single bool
}

// wrap names the entry in err, if there is one.
func (e entry) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("entry %q: %w", e.name, withoutPath(err))
}

func eachInTar(stream io.Reader, add func(entry) error) error {
	// GNU tar writes these for --label and --listed-incremental.
	const typeVolumeLabel, typeDumpDir = 'V', 'D'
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
		case tar.TypeXGlobalHeader, typeVolumeLabel:
			continue
		case tar.TypeReg, tar.TypeGNUSparse, tar.TypeCont:
			if strings.HasSuffix(e.name, "/") {
				e.mode |= fs.ModeDir
			}
		case tar.TypeDir, typeDumpDir:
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

func eachInZip(index *zip.Reader, add func(entry) error) error {
	const bzip2Method = 12
	index.RegisterDecompressor(bzip2Method, func(r io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(r)) })
	for _, member := range index.File {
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
	if errors.Is(err, zip.ErrAlgorithm) {
		return fmt.Errorf("entry %q is compressed with zip method %d; pack it with deflate or bzip2", member.Name, member.Method)
	}
	if err != nil {
		return fmt.Errorf("entry %q: %w", member.Name, err)
	}
	defer content.Close()
	e := entry{name: memberName(member), mode: member.Mode(), modified: member.Modified, content: content}
	if member.CreatorVersion>>8 == madeOnFAT {
		e.name = strings.ReplaceAll(e.name, `\`, "/")
	}
	// What zip read from a pipe or a device has that type, but is a file to unzip.
	e.mode &^= fs.ModeNamedPipe | fs.ModeSocket | fs.ModeDevice | fs.ModeCharDevice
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

// memberName prefers the Unicode path that archivers on Windows store beside a name in
// the local code page. As in unzip, it counts only if it has that name's checksum.
func memberName(member *zip.File) string {
	const unicodePathID, fieldHeader = 0x7075, 4
	start := binary.LittleEndian.AppendUint32([]byte{1}, crc32.ChecksumIEEE([]byte(member.Name))) // 1 is the version
	for extra := member.Extra; len(extra) >= fieldHeader; {
		end := min(fieldHeader+int(binary.LittleEndian.Uint16(extra[2:])), len(extra))
		name, found := bytes.CutPrefix(extra[fieldHeader:end], start)
		if found && len(name) > 0 && binary.LittleEndian.Uint16(extra) == unicodePathID {
			return string(name)
		}
		extra = extra[end:]
	}
	return member.Name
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
