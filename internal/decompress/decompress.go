// Package decompress reads compressed streams in bounded memory. It knows nothing
// of what they hold.
package decompress

import (
	"bufio"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz/lzma"
)

// MaxWindow limits how much earlier text a stream may ask its reader to hold. It
// is what the zstd program allows unless told otherwise, and twice that of xz -9.
const MaxWindow = 128 << 20

// A Format starts to read one kind of compressed stream.
type Format func(source io.Reader) (io.ReadCloser, error)

// Detect returns the format of a stream that begins with head, or nil if it knows none.
// Six bytes are enough.
func Detect(head []byte) Format {
	switch start := string(head); {
	case strings.HasPrefix(start, "\x1f\x8b"):
		return Gzip
	case strings.HasPrefix(start, "BZh"):
		return Bzip2
	case strings.HasPrefix(start, "\xfd7zXZ\x00"):
		return XZ
	case strings.HasPrefix(start, lzipMagic):
		return Lzip
	case strings.HasPrefix(start, "\x5d\x00\x00"):
		return LZMA
	case strings.HasPrefix(start, "\x28\xb5\x2f\xfd"), strings.HasPrefix(start, "\x50\x2a\x4d\x18"): // pzstd starts with the second
		return Zstd
	}
	return nil
}

// LZMA reads a stream in the format that came before xz.
func LZMA(source io.Reader) (io.ReadCloser, error) {
	r, err := lzma.ReaderConfig{DictCap: MaxWindow}.NewReader(bufio.NewReader(source))
	return io.NopCloser(r), err
}

// Bzip2 reads one bzip2 stream, or several in a row. Like the bzip2 program, it
// ignores whatever else follows them, such as the padding of bsdtar.
func Bzip2(source io.Reader) (io.ReadCloser, error) {
	return io.NopCloser(&bzip2Reader{bzip2.NewReader(source)}), nil
}

type bzip2Reader struct{ io.Reader }

func (r *bzip2Reader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if errors.Is(err, bzip2.StructuralError("bad magic value in continuation file")) {
		r.Reader, err = strings.NewReader(""), io.EOF
	}
	return n, err
}

// Zstd reads a zstd stream.
func Zstd(source io.Reader) (io.ReadCloser, error) {
	decoder, err := zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxWindow))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

// Gzip reads one gzip stream, or several in a row. Zeros may follow, as bsdtar
// writes them to a pipe.
func Gzip(source io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReader(source)
	member, err := gzip.NewReader(buffered)
	if err != nil {
		return nil, err
	}
	return gzipReader{member, buffered}, nil
}

type gzipReader struct {
	*gzip.Reader
	source *bufio.Reader
}

func (r gzipReader) Read(p []byte) (int, error) {
	for {
		r.Multistream(false)
		n, err := r.Reader.Read(p)
		if errors.Is(err, io.EOF) {
			if err = skipZeros(r.source); err == nil {
				err = r.Reset(r.source)
			}
		}
		if n > 0 || err != nil || len(p) == 0 {
			return n, err
		}
	}
}

// skipZeros returns io.EOF if nothing else follows them.
func skipZeros(source *bufio.Reader) error {
	for {
		if c, err := source.ReadByte(); err != nil {
			return err
		} else if c != 0 {
			return source.UnreadByte()
		}
	}
}
