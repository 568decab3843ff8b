package archive

import (
	"bufio"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/decompress"
)

type format int

const (
	plainTar format = iota
	gzipTar
	zstdTar
	xzTar
	zipFile
)

const blockSize = 512

var errFormat = errors.New("it is neither a zip file nor a tar file that is plain or compressed with gzip, zstd or xz")

// detect tells the format by content, and returns a reader that starts over.
func detect(source io.Reader) (format, io.Reader, error) {
	buffered := bufio.NewReaderSize(source, 64<<10)
	block, err := buffered.Peek(blockSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, nil, err
	}
	switch head := string(block); {
	case isTarHeader(head): // first, since it starts with a name, which may look like any other
		return plainTar, buffered, nil
	case strings.HasPrefix(head, "\x1f\x8b"):
		return gzipTar, buffered, nil
	case strings.HasPrefix(head, "\x28\xb5\x2f\xfd"), strings.HasPrefix(head, "\x50\x2a\x4d\x18"): // pzstd starts with the second
		return zstdTar, buffered, nil
	case strings.HasPrefix(head, "\xfd7zXZ\x00"):
		return xzTar, buffered, nil
	case strings.HasPrefix(head, "PK"):
		return zipFile, buffered, nil
	}
	return 0, nil, errFormat
}

// isTarHeader goes by the checksum, since the oldest tar files have no magic.
func isTarHeader(block string) bool {
	const sumAt, sumSize = 148, 8
	if len(block) < blockSize {
		return false
	}
	sum := uint64(sumSize * ' ')
	for _, b := range []byte(block[:sumAt] + block[sumAt+sumSize:]) {
		sum += uint64(b)
	}
	stated, err := strconv.ParseUint(strings.Trim(block[sumAt:sumAt+sumSize], " \x00"), 8, 64)
	return err == nil && stated == sum
}

// decompress returns the tar file in source.
func (f format) decompress(source io.Reader) (io.ReadCloser, error) {
	switch f {
	case gzipTar:
		return decompress.Gzip(source)
	case zstdTar:
		return decompress.Zstd(source)
	case xzTar:
		return decompress.XZ(source)
	}
	return io.NopCloser(source), nil
}
