package decompress

import (
	"bufio"
	"errors"
	"io"

	"github.com/mikelolasagasti/xz"
)

var (
	errXZOptions    = errors.New("xz: it uses a filter that is not supported, such as --arm64; compress it with plain xz")
	errXZDictionary = errors.New("xz: its dictionary is larger than 128 MiB; compress it with xz -9 or less")
)

// XZ reads one xz stream, or several in a row.
func XZ(source io.Reader) (io.ReadCloser, error) {
	// The library skips any further stream if data and io.EOF come from one Read. They never
	// do from a buffer that is larger than its own.
	r, err := xz.NewReader(bufio.NewReaderSize(source, 64<<10), MaxWindow)
	return io.NopCloser(xzReader{r}), explainXZ(err)
}

type xzReader struct{ io.Reader }

func (r xzReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	return n, explainXZ(err)
}

func explainXZ(err error) error {
	switch {
	case errors.Is(err, xz.ErrOptions):
		return errXZOptions
	case errors.Is(err, xz.ErrMemlimit):
		return errXZDictionary
	}
	return err
}
