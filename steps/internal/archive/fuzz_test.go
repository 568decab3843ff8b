package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/hpt-agent/hpt-agent/internal/decompress"
	"github.com/hpt-agent/hpt-agent/internal/testing/fuzztest"
)

func seedArchives(f *testing.F) {
	var plain, gzipped, zstdFile, xzFile, zipped bytes.Buffer
	members := tar.NewWriter(&plain)
	err := errors.Join(members.WriteHeader(&tar.Header{Name: "a/é", Typeflag: tar.TypeSymlink, Linkname: "b"}), members.Close())
	zstdWriter, zstdErr := zstd.NewWriter(&zstdFile, zstd.WithEncoderConcurrency(1))
	xzWriter, xzErr := xz.WriterConfig{DictCap: 4096}.NewWriter(&xzFile)
	for _, w := range []io.WriteCloser{gzip.NewWriter(&gzipped), zstdWriter, xzWriter} {
		_, writeErr := w.Write(plain.Bytes())
		err = errors.Join(err, writeErr, w.Close())
	}
	zipWriter := zip.NewWriter(&zipped)
	if err := errors.Join(err, zstdErr, xzErr, zipWriter.AddFS(fstest.MapFS{"a/b": {Data: []byte("text")}}), zipWriter.Close()); err != nil {
		f.Fatal(err)
	}
	for _, seed := range []*bytes.Buffer{&plain, &gzipped, &zstdFile, &xzFile, &zipped} {
		f.Add(seed.Bytes())
	}
}

func FuzzFormats(f *testing.F) {
	seedArchives(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		add := func(e entry) error {
			if n, err := io.CopyN(io.Discard, e.content, 1<<20); !errors.Is(err, io.EOF) {
				return fmt.Errorf("stopped after %d bytes", n)
			}
			return nil
		}
		fuzztest.Bounded(t, 3*decompress.MaxWindow, 2000, len(data), func() {
			whole := func(io.Reader) (*io.SectionReader, error) {
				return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), nil
			}
			_ = entryReader{name: "src", randomAccess: whole, visit: add}.read(bytes.NewReader(data))
		})
	})
}

// Each line is an entry: a letter for its type, its name, and after > its target.
// Unless some link is known to lead out, none does, however it passes through the others.
func FuzzEntries(f *testing.F) {
	f.Add("d./a/b\nfa/b/c\nla/l>../a/b\nha/h>a/b/c\nla/b/up>../..\nfa/l/x", uint8(0))
	f.Add("la/l>.\nla/m>l/..\nf../x", uint8(1))
	f.Fuzz(func(t *testing.T, listing string, strip uint8) {
		root, err := os.OpenRoot(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		defer root.Close()
		b := newBuilder(root, (&Archive{Strip: int(strip % 3)}).newPlacer(false))
		for line := range strings.FieldsSeq(listing) {
			name, target, _ := strings.Cut(line[1:], ">")
			e := entry{name: name, mode: 0o644, content: strings.NewReader("")}
			switch line[0] {
			case 'd':
				e.mode |= fs.ModeDir
			case 'l':
				e.mode, e.target = fs.ModeSymlink, target
			case 'h':
				e.original = target
			}
			if b.add(t.Context(), e) != nil {
				break
			}
		}
		for name := range b.entries {
			if target, err := root.Readlink(name); err == nil && mayLeadOutside(name, target) {
				return
			}
		}
		for name := range b.entries {
			if _, err := root.Stat(name); err != nil && !errors.As(err, new(syscall.Errno)) {
				t.Fatal(err)
			}
		}
	})
}
