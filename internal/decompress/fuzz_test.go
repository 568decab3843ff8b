package decompress

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"

	"github.com/hpt-agent/hpt-agent/internal/testing/fuzztest"
)

// The block's header gets its CRC here, which mutation could not find.
func FuzzXZ(f *testing.F) {
	const blockAt, headerEnd, dataAt = 12, 20, 24
	var file bytes.Buffer
	w, err := xz.WriterConfig{DictCap: 4096, BlockSize: 40}.NewWriter(&file)
	if err == nil {
		_, err = io.WriteString(w, strings.Repeat("text ", 10))
	}
	if err != nil || w.Close() != nil {
		f.Fatal(err)
	}
	sound := file.Bytes()
	f.Add(sound[blockAt:headerEnd], sound[dataAt:])
	f.Add([]byte("\x02\x00\x21\x01\x28\x00\x00\x00"), sound[dataAt:])
	f.Fuzz(func(t *testing.T, header, rest []byte) {
		data := slices.Concat(sound[:blockAt], withCRC(header), rest)
		var got []byte
		var err error
		if fuzztest.Bounded(t, 2*MaxWindow, 2000, len(data), func() { got, err = readAll(XZ, data) }); err != nil {
			return
		}
		want, _ := readAll(func(r io.Reader) (io.ReadCloser, error) {
			library, err := xz.ReaderConfig{DictCap: 4096}.NewReader(r)
			return io.NopCloser(library), err
		}, data)
		// It also judges the sizes in the headers, and may stop early.
		if !bytes.HasPrefix(got, want) {
			t.Fatalf("got %q, and the other library %q", got, want)
		}
	})
}
