package transfer

import (
	"bufio"
	"compress/flate"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"

	"github.com/hpt-agent/hpt-agent/internal/decompress"
)

// maxEncodings is curl's limit. Each encoding costs a window of memory.
const maxEncodings = 5

// ErrNotEncoded says that a body does not start as its Content-Encoding says, or that
// this names no known encoding.
var ErrNotEncoded = errors.New("the Content-Encoding is wrong or not supported")

var decoders = map[string]decompress.Format{
	"gzip":     inflateGzip,
	"x-gzip":   inflateGzip,
	"zstd":     decompress.Zstd,
	"deflate":  inflate,
	"br":       func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(brotli.NewReader(r)), nil },
	"identity": func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(r), nil },
}

// Decode undoes a Content-Encoding, and calls use with the result.
func Decode(body io.Reader, encoding string, use func(io.Reader) error) error {
	names := strings.Fields(strings.ReplaceAll(strings.ToLower(encoding), ",", " "))
	for _, name := range slices.Backward(names) {
		if decoders[name] == nil || len(names) > maxEncodings {
			return fmt.Errorf("%w: %.100q", ErrNotEncoded, encoding)
		}
		decoded, err := decoders[name](body)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrNotEncoded, err)
		}
		defer decoded.Close()
		body = decoded
	}
	return use(body)
}

// inflateGzip reads "gzip", by which some servers mean a zlib stream.
func inflateGzip(source io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReader(source)
	if hasZlibHeader(buffered) {
		return zlib.NewReader(buffered)
	}
	return decompress.Gzip(buffered)
}

// inflate reads "deflate", which should have a zlib header but often has none.
func inflate(source io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReader(source)
	if hasZlibHeader(buffered) {
		return zlib.NewReader(buffered)
	}
	return flate.NewReader(buffered), nil
}

func hasZlibHeader(source *bufio.Reader) bool {
	const deflateMethod, headerModulus = 8, 31
	head, err := source.Peek(2)
	return err == nil && head[0]&0x0f == deflateMethod && (int(head[0])<<8|int(head[1]))%headerModulus == 0
}
