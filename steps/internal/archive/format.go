package archive

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/decompress"
)

const blockSize = 512

var errFormat = errors.New("it is not a tar file, a zip file, or a file compressed with gzip, bzip2, xz, lzma, lzip or zstd")

// An entryReader reads the entries of an archive, whose format it detects by content.
type entryReader struct {
	// name is the archive's file name.
	name string
	// randomAccess is given the archive from its start, and returns it in a form that
	// can seek. It is called for zip files, whose index is at the end.
	randomAccess func(io.Reader) (*io.SectionReader, error)
	visit        func(entry) error
}

func (r entryReader) read(source io.Reader) error {
	stream, head, err := peek(source)
	if err != nil {
		return err
	}
	// Tar comes first, since it starts with a file name, which may look like any magic number.
	if isTarHeader(head) {
		return eachInTar(stream, r.visit)
	}
	if format := decompress.Detect(head); format != nil {
		return r.readCompressed(format, stream)
	}
	// Anything may come before a zip file, such as the script that runs it.
	startsAsZip := bytes.HasPrefix(head, []byte("PK"))
	whole, err := r.randomAccess(stream)
	if err != nil {
		return err
	}
	whole = withoutZip64Prefix(whole)
	index, err := zip.NewReader(whole, whole.Size())
	switch {
	case err == nil, errors.Is(err, zip.ErrInsecurePath):
		return eachInZip(index, r.visit)
	case startsAsZip:
		return damaged(err)
	}
	return errFormat
}

// withoutZip64Prefix cuts off what was put before a zip64 file without correcting its
// offsets. archive/zip allows for that only in the older format.
func withoutZip64Prefix(whole *io.SectionReader) *io.SectionReader {
	// The file ends with a record, a locator that gives the record's offset, and a last record with a comment.
	const recordSize, locatorSize, offsetAt, maxLastSize = 56, 20, 8, 22 + math.MaxUint16
	tail := make([]byte, min(whole.Size(), recordSize+locatorSize+maxLastSize))
	tailAt := whole.Size() - int64(len(tail))
	if _, err := whole.ReadAt(tail, tailAt); err != nil {
		return whole
	}
	record := bytes.LastIndex(tail, []byte("PK\x05\x06")) - locatorSize - recordSize
	if record < 0 || !bytes.HasPrefix(tail[record:], []byte("PK\x06\x06")) {
		return whole
	}
	actual, stated := tailAt+int64(record), binary.LittleEndian.Uint64(tail[record+recordSize+offsetAt:])
	if stated >= uint64(actual) {
		return whole
	}
	prefix := actual - int64(stated)
	return io.NewSectionReader(whole, prefix, whole.Size()-prefix)
}

// readCompressed reads a tar file, or else a single file.
func (r entryReader) readCompressed(format decompress.Format, source io.Reader) error {
	plain, err := format(source)
	if err != nil {
		return damaged(err)
	}
	defer plain.Close()
	stream, head, err := peek(plain)
	switch {
	case err != nil:
		return damaged(err)
	case isTarHeader(head), tarSuffix().MatchString(r.name):
		return eachInTar(stream, r.visit)
	}
	e := entry{name: decompressedName(r.name), mode: 0o644, modified: time.Now(), content: stream, single: true}
	if bytes.HasPrefix(head, []byte("#!")) || bytes.HasPrefix(head, []byte("\x7fELF")) {
		e.mode = 0o755
	}
	return r.visit(e)
}

var tarSuffix = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\.(tar(\.\w+)?|tgz|tbz2?|txz|tlz|tzst)$`)
})

// decompressedName returns a file's name without its compressor's suffix.
func decompressedName(name string) string {
	switch suffix := path.Ext(name); strings.ToLower(suffix) {
	case ".gz", ".bz2", ".xz", ".lzma", ".lz", ".zst":
		return strings.TrimSuffix(name, suffix)
	}
	return name
}

// peek returns the first block of source, and a reader that starts over.
func peek(source io.Reader) (io.Reader, []byte, error) {
	buffered := bufio.NewReaderSize(source, 64<<10)
	head, err := buffered.Peek(blockSize)
	if errors.Is(err, io.EOF) {
		return bytes.NewReader(head), head, nil
	}
	return buffered, head, err
}

// isTarHeader goes by the checksum, since the oldest tar files have no magic.
func isTarHeader(block []byte) bool {
	const sumAt, sumSize = 148, 8
	if len(block) < blockSize {
		return false
	}
	sum := uint64(sumSize * ' ')
	for i, b := range block {
		if i < sumAt || i >= sumAt+sumSize {
			sum += uint64(b)
		}
	}
	stated, err := strconv.ParseUint(strings.Trim(string(block[sumAt:sumAt+sumSize]), " \x00"), 8, 64)
	return err == nil && stated == sum
}
