// Package input turns files, as people save them, into text that a parser can
// safely take: it owns encodings, line ends and the limits on size and depth.
// It knows no meaning of what it reads.
package input

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"unicode/utf8"
)

// Limits on one config or data file.
const (
	MaxSize  = 32 << 20
	MaxDepth = 100
	// MaxDigits is for one number in a config, whose conversion takes quadratic time.
	MaxDigits = 1000
)

// BOM is the byte-order mark with which some editors start UTF-8.
const BOM = "\ufeff"

// TrimBOM returns text without the byte-order marks at its start. A tool that does
// not know of the first adds a second.
func TrimBOM[T string | []byte](text T) T {
	for len(text) >= len(BOM) && string(text[:len(BOM)]) == BOM {
		text = text[len(BOM):]
	}
	return text
}

// An Error is a mistake in a file that someone wrote. Line is 0 when the whole
// file is meant.
type Error struct {
	File  string
	Line  int
	Cause string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Cause
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Cause)
}

// TooLarge returns the *Error for a file of more than MaxSize.
func TooLarge(name string) error {
	return &Error{File: name, Cause: fmt.Sprintf("the file is larger than the limit of %d MiB; split it", MaxSize>>20)}
}

// Read returns the text of the file called name as UTF-8 with LF line ends and
// no byte-order mark. Any other encoding, too large a file or a Placeholder is
// an *Error.
func Read(name string, r io.Reader) ([]byte, error) {
	data, err := readAll(r)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", name, err)
	}
	if len(data) > MaxSize {
		return nil, TooLarge(name)
	}
	if placeholder := PlaceholderOf(data); placeholder != "" {
		return nil, &Error{File: name, Cause: placeholder.Cause()}
	}
	if encoding := wideEncoding(data); encoding != "" {
		return nil, &Error{File: name, Line: 1, Cause: "the file is saved as " + encoding + "; save it as UTF-8"}
	}
	data = TrimBOM(data)
	if !utf8.Valid(data) {
		at := firstInvalid(data)
		cause := fmt.Sprintf("byte 0x%02X is not UTF-8, so the file may be Latin-1 or Windows-1252; save it as UTF-8", data[at])
		return nil, &Error{File: name, Line: LineAt(data, at), Cause: cause}
	}
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
		// Parsers would take such a file for one line: after a leading comment, an empty config.
		if bytes.IndexByte(data, '\n') < 0 {
			data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
		}
	}
	return data, nil
}

// readAll reads one byte more than MaxSize at most. A file's size saves it from
// growing its buffer step by step.
func readAll(r io.Reader) ([]byte, error) {
	var buffer bytes.Buffer
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil {
			buffer.Grow(int(min(info.Size(), MaxSize)) + 2*bytes.MinRead)
		}
	}
	_, err := buffer.ReadFrom(io.LimitReader(r, MaxSize+1))
	return buffer.Bytes(), err
}

// LineAt returns the line, from 1, that holds the byte at offset. Parsers
// also report offsets before the start and past the end.
func LineAt(data []byte, offset int) int {
	return 1 + bytes.Count(data[:max(0, min(offset, len(data)))], []byte("\n"))
}

// Line returns the line of text that has a number, from 1, without its end.
func Line(text []byte, number int) string {
	for line := range bytes.Lines(text) {
		if number--; number == 0 {
			return string(bytes.TrimSuffix(line, []byte("\n")))
		}
	}
	return ""
}

// wideEncoding names UTF-16 and UTF-32, by their mark or by the zero bytes of
// a first ASCII character.
func wideEncoding(data []byte) string {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(data, []byte("\x00\x00")):
		return "UTF-32"
	case bytes.HasPrefix(data, []byte("\xff\xfe")), bytes.HasPrefix(data, []byte("\xfe\xff")):
		return "UTF-16"
	case len(data) >= 2 && (data[0] == 0 || data[1] == 0):
		return "UTF-16"
	}
	return ""
}

func firstInvalid(data []byte) int {
	at := 0
	for {
		r, size := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && size <= 1 {
			return at
		}
		at += size
	}
}
