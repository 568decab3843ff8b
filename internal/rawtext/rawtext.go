// Package rawtext carries any bytes through places that take only Unicode text, such as
// the strings of expressions, which are rewritten to NFC, and JSON. It is how a binary
// secret or a file name in Latin-1 reaches the host unchanged.
//
// An escaped byte is two of the noncharacters U+FDD0 to U+FDEF, which Unicode sets apart
// for a program's own use. ASCII is never escaped, so paths can still be split and joined.
package rawtext

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	// high and low are the first of sixteen noncharacters each, for the halves of a byte.
	high, low = '\uFDD0', '\uFDE0'
	// lead is how all of them start in UTF-8.
	lead = "\xef\xb7"
)

// Escape returns text in NFC from which Unescape gives back raw. Ordinary text stays as it is.
func Escape(raw string) string {
	if utf8.ValidString(raw) && norm.NFC.IsNormalString(raw) && Unescape(raw) == raw {
		return raw
	}
	var text strings.Builder
	for _, b := range []byte(raw) {
		if b < utf8.RuneSelf {
			text.WriteByte(b)
		} else {
			text.WriteRune(high + rune(b>>4))
			text.WriteRune(low + rune(b&0xf))
		}
	}
	return text.String()
}

// Unescape returns the bytes that text stands for.
func Unescape(text string) string {
	if !strings.Contains(text, lead) {
		return text
	}
	var raw strings.Builder
	for text != "" {
		first, size := utf8.DecodeRuneInString(text)
		second, nextSize := utf8.DecodeRuneInString(text[size:])
		if high <= first && first < high+16 && low <= second && second < low+16 {
			raw.WriteByte(byte((first-high)<<4 | (second - low)))
			size += nextSize
		} else {
			raw.WriteString(text[:size])
		}
		text = text[size:]
	}
	return raw.String()
}

// Printable returns raw as valid UTF-8 for people to read, with \xe9 for a byte that is not.
func Printable(raw string) string {
	if utf8.ValidString(raw) {
		return raw
	}
	var text strings.Builder
	for raw != "" {
		r, size := utf8.DecodeRuneInString(raw)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&text, `\x%02x`, raw[0])
		} else {
			text.WriteRune(r)
		}
		raw = raw[size:]
	}
	return text.String()
}
