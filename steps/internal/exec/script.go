package exec

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"unicode/utf8"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A script is the text of a command, wherever it came from.
type script struct {
	// run is what is run. definition is the same, except for a binary script that
	// is also UTF-8: hosts know that one by its text with LF line ends.
	run, definition string
}

func (e *Exec) loadScript(ctx context.Context, host *step.Host) (script, error) {
	if e.Src == nil {
		return script{run: e.text(), definition: e.text()}, nil
	}
	data, err := host.Content.ReadBytes(ctx, *e.Src)
	if errors.Is(err, fs.ErrNotExist) && e.Src.Origin == content.Host {
		err = step.Missing("src "+e.Src.String(), "create it in an earlier step")
	}
	if err != nil {
		return script{}, err
	}
	text, err := input.Read(e.Src.String(), bytes.NewReader(data))
	if !isBinaryScript(data) {
		return script{run: string(text), definition: string(text)}, err
	}
	if err != nil {
		text = data
	}
	return script{run: string(data), definition: string(text)}, nil
}

// isBinaryScript reports whether data must run byte for byte, as one that ends in
// an archive must. Without a #! line it may be no script at all, and with CRLF on
// that line it is text that was saved in another encoding.
func isBinaryScript(data []byte) bool {
	first, _, _ := bytes.Cut(data, []byte("\n"))
	return bytes.HasPrefix(first, []byte("#!")) && !bytes.HasSuffix(first, []byte("\r")) &&
		(!utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0)
}
