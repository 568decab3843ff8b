package decompress

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash"
	"hash/crc32"
	"io"

	"github.com/ulikunitz/xz/lzma"
)

const lzipMagic = "LZIP\x01"

var errLzip = errors.New("lzip: a header or a checksum is wrong or missing")

// Lzip reads one lzip member, or several in a row. Each is an LZMA stream between a header
// and a checksum. Zeros may follow.
func Lzip(source io.Reader) (io.ReadCloser, error) {
	r := &lzipReader{source: bufio.NewReader(source), sum: crc32.NewIEEE()}
	return io.NopCloser(r), r.startMember()
}

type lzipReader struct {
	source *bufio.Reader
	member io.Reader
	sum    hash.Hash32
	err    error
}

func (r *lzipReader) Read(p []byte) (n int, err error) {
	for n == 0 && r.err == nil && len(p) > 0 {
		n, r.err = r.member.Read(p)
		r.sum.Write(p[:n])
		if errors.Is(r.err, io.EOF) {
			r.err = r.endMember()
		}
	}
	return n, r.err
}

func (r *lzipReader) startMember() (err error) {
	var header [len(lzipMagic) + 1]byte
	if _, err := io.ReadFull(r.source, header[:]); err != nil || !bytes.HasPrefix(header[:], []byte(lzipMagic)) {
		return errLzip
	}
	// The low five bits give a power of two, and the others how many sixteenths to take off.
	coded := header[len(lzipMagic)]
	dictionary := uint32(1) << (coded & 0x1f)
	dictionary -= dictionary / 16 * uint32(coded>>5)

	const properties, unknownSize = 0x5d, ^uint64(0)
	lzmaHeader := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32([]byte{properties}, dictionary), unknownSize)
	r.sum.Reset()
	r.member, err = lzma.ReaderConfig{DictCap: MaxWindow}.NewReader(io.MultiReader(bytes.NewReader(lzmaHeader), r.source))
	return err
}

func (r *lzipReader) endMember() error {
	var trailer [20]byte // the checksum, and two sizes
	if _, err := io.ReadFull(r.source, trailer[:]); err != nil || binary.LittleEndian.Uint32(trailer[:]) != r.sum.Sum32() {
		return errLzip
	}
	if err := skipZeros(r.source); err != nil {
		return err
	}
	return r.startMember()
}
