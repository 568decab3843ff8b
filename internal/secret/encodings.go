package secret

import (
	"html"
	"iter"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A span is a range of bytes in a text.
type span struct{ start, end int }

// A decoding yields each byte of a decoded text, with where it was in the encoded one.
type decoding = iter.Seq2[byte, span]

// An escaping writes some characters in another way, and leaves the rest.
type escaping struct {
	// lead begins every escape.
	lead byte
	// unescape decodes the escape at the start of text. length is 0 if there is none.
	unescape func(text string) (decoded string, length int)
}

// escapings are undone one at a time, since a secret may itself hold another's lead.
var escapings = [...]escaping{
	{'%', unescapePercent},
	{'+', func(string) (string, int) { return " ", 1 }},
	{'\\', unescapeBackslash},
	{'&', unescapeEntity},
	{'\'', unescapeQuote},
	{'"', unescapeQuote},
	{'\n', unescapeDiffMark},
}

func (e escaping) decode(text string) decoding {
	return func(yield func(byte, span) bool) {
		for at := 0; at < len(text); {
			decoded, length := text[at:at+1], 1
			if text[at] == e.lead {
				if unescaped, n := e.unescape(text[at:]); n > 0 {
					decoded, length = unescaped, n
				}
			}
			for i := range len(decoded) {
				if !yield(decoded[i], span{at, at + length}) {
					return
				}
			}
			at += length
		}
	}
}

func unescapePercent(text string) (string, int) {
	if len(text) < 3 || hexDigit(text[1]) < 0 || hexDigit(text[2]) < 0 {
		return "", 0
	}
	return string([]byte{byte(hexDigit(text[1])<<4 | hexDigit(text[2]))}), 3
}

// unescapeBackslash reads the escapes of JSON, C, Go, Python and the shell.
func unescapeBackslash(text string) (string, int) {
	if len(text) >= 12 && text[1] == 'u' && text[6:8] == `\u` {
		high, _ := strconv.ParseUint(text[2:6], 16, 16)
		low, _ := strconv.ParseUint(text[8:12], 16, 16)
		if char := utf16.DecodeRune(rune(high), rune(low)); char != utf8.RuneError {
			return string(char), 12
		}
	}
	switch char, multibyte, rest, err := strconv.UnquoteChar(text, 0); {
	case err == nil && multibyte:
		return string(char), len(text) - len(rest)
	case err == nil:
		return string([]byte{byte(char)}), len(text) - len(rest)
	case len(text) > 1:
		return text[1:2], 2
	}
	return "", 0
}

func unescapeEntity(text string) (string, int) {
	const longest = len("&#x10FFFF;")
	entity := text[:strings.IndexByte(text[:min(len(text), longest)], ';')+1]
	if decoded := html.UnescapeString(entity); decoded != entity {
		return decoded, len(entity)
	}
	return "", 0
}

// unescapeQuote reads a quote inside quotes, as shells, SQL, YAML and CSV write it.
func unescapeQuote(text string) (string, int) {
	for _, escape := range [...]string{`'\''`, `'"'"'`, `''`, `""`} {
		if strings.HasPrefix(text, escape) {
			return text[:1], len(escape)
		}
	}
	return "", 0
}

// unescapeDiffMark drops the + or - before a line, which base64 would take for a digit.
func unescapeDiffMark(text string) (string, int) {
	if strings.HasPrefix(text, "\n+") || strings.HasPrefix(text, "\n-") {
		return "\n", 2
	}
	return "", 0
}

// A radix writes every byte as digits.
type radix struct {
	// bits is how many one digit holds, and group how many digits make whole bytes.
	bits, group int
	// digit returns -1 for what is no digit.
	digit func(byte) int
	// separators may stand between digits, as line breaks may in every radix.
	separators string
}

var radixes = [...]radix{
	{bits: 6, group: 4, digit: base64Digit},
	{bits: 6, group: 4, digit: base64Digit, separators: " "}, // lines that an unquoted $(...) has joined
	{bits: 4, group: 2, digit: hexDigit, separators: " :"},
}

// base64Digit takes both the standard alphabet and that for URLs.
func base64Digit(c byte) int {
	switch {
	case 'A' <= c && c <= 'Z':
		return int(c - 'A')
	case 'a' <= c && c <= 'z':
		return int(c-'a') + 26
	case '0' <= c && c <= '9':
		return int(c-'0') + 52
	case c == '+', c == '-':
		return 62
	case c == '/', c == '_':
		return 63
	}
	return -1
}

func hexDigit(c byte) int {
	switch lower := c | 0x20; {
	case '0' <= c && c <= '9':
		return int(c - '0')
	case 'a' <= lower && lower <= 'f':
		return int(lower-'a') + 10
	}
	return -1
}

// runs yields each run of digits that could hold minBytes. A run goes on over a
// line break, and over the indentation or quoting mark of the next line.
func (r radix) runs(text string, minBytes int) iter.Seq[span] {
	return func(yield func(span) bool) {
		var run span
		digits, wrapped := 0, false
		for at := 0; at <= len(text); at++ {
			switch {
			case at < len(text) && r.digit(text[at]) >= 0:
				if digits == 0 {
					run.start = at
				}
				digits, run.end, wrapped = digits+1, at+1, false
			case at < len(text) && (text[at] == '\n' || text[at] == '\r'):
				wrapped = true
			case at < len(text) && (wrapped && strings.IndexByte(" \t<>|#", text[at]) >= 0 || strings.IndexByte(r.separators, text[at]) >= 0):
			default:
				if digits*r.bits >= minBytes*8 && !yield(run) {
					return
				}
				digits = 0
			}
		}
	}
}

// decode leaves out the first skip digits, since the encoding may begin anywhere in a run.
func (r radix) decode(run string, skip int) decoding {
	return func(yield func(byte, span) bool) {
		var seen, pending, bits, previous int
		for at := range len(run) {
			value := r.digit(run[at])
			if value < 0 {
				continue
			}
			if seen++; seen <= skip {
				continue
			}
			pending, bits = pending<<r.bits&0xffff|value, bits+r.bits
			if bits >= 8 { // in both radixes, a byte lies in two digits
				if bits -= 8; !yield(byte(pending>>bits), span{previous, at + 1}) {
					return
				}
			}
			previous = at
		}
	}
}
