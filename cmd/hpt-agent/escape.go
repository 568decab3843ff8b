package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// stderr is standard error, for all but the progress line, which draws over itself.
var stderr = escapingWriter{os.Stderr}

// csi stands for the start of one of our own colour sequences until it is written.
// It is random, so no config or host can put it in its text.
var csi = rand.Text()

// An escapingWriter is the one way to a person's screen. It keeps text from a config
// or a host from steering the terminal, or from reading otherwise than it is. Each
// write must hold whole characters.
type escapingWriter struct{ to io.Writer }

func (w escapingWriter) Write(text []byte) (int, error) {
	if _, err := io.WriteString(w.to, strings.ReplaceAll(escape(string(text)), csi, "\x1b[")); err != nil {
		return 0, err
	}
	return len(text), nil
}

// escape spells out control characters other than newline and tab, those that
// change the direction of text, and bytes that are not UTF-8. JSON keeps its meaning,
// since all that an encoder leaves raw is given as \uXXXX.
func escape(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case r < ' ' && r != '\n' && r != '\t':
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		case r > '~' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// oneLine is for text that must not start a line of its own. It escapes the rest as
// well, so that its width is the one shown.
func oneLine(text string) string { return strings.ReplaceAll(escape(text), "\n", `\n`) }
