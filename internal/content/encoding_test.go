package content

import (
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

func encode[W io.WriteCloser](t *testing.T, text string, open func(io.Writer) W) string {
	var out strings.Builder
	w := open(&out)
	_, err := io.WriteString(w, text)
	must(t, errors.Join(err, w.Close()))
	return out.String()
}

func TestADigestNamesTheBytesAsSentOrAsDecoded(t *testing.T) {
	const plain = "plain text\n"
	gzipped := encode(t, plain, gzip.NewWriter)
	for _, c := range []struct{ encoding, sent string }{
		{"gzip", gzipped},
		{"X-GZIP", gzipped},
		{"gzip, br", encode(t, gzipped, brotli.NewWriter)},
		{"deflate", encode(t, plain, zlib.NewWriter)},
		{"deflate", encode(t, plain, func(w io.Writer) *flate.Writer { raw, _ := flate.NewWriter(w, 1); return raw })},
		{"zstd", encode(t, plain, func(w io.Writer) *zstd.Encoder { encoder, _ := zstd.NewWriter(w); return encoder })},
	} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", c.encoding)
			w.Header().Set("Last-Modified", "Mon, 01 Jan 2001 00:00:00 GMT")
			_, _ = io.WriteString(w, c.sent)
		})
		for _, address := range []string{server.URL + "/f?sha256=", "b://f?sha256="} {
			cache := t.TempDir()
			r := newRun(t, ".", cache)
			must(t, r.DeclareBucket("b", Bucket{URL: server.URL, Name: "acme", Region: "here"}))
			_ = r.wantRefusal(address+sum("other"), sum(c.sent), sum(plain))
			if entries, err := os.ReadDir(cache); err != nil || len(entries) > 0 {
				t.Errorf("the cache holds %v, %v", entries, err)
			}
			r.wantContent(address+sum(plain), plain)
			r.wantContent(address+sum(c.sent), c.sent)
		}
	}
}

func TestAWrongContentEncodingDoesNotHideTheFile(t *testing.T) {
	for _, encoding := range []string{"gzip", "UTF-8"} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", encoding)
			_, _ = io.WriteString(w, "app")
		})
		r := newRun(t, ".", "")
		r.wantContent(pinned(server, "app"), "app")
		_ = r.wantRefusal(pinned(server, "other"), sum("app"))
	}
}
