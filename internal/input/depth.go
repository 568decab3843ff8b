package input

import (
	"bytes"
	"fmt"
)

// The Check functions run before a parser does, because parsers recurse and a
// stack overflow cannot be recovered. They check depth only: text that is wrong
// in another way is left for the parser to explain.

func tooDeep(name string, line int) error {
	return &Error{File: name, Line: line, Cause: fmt.Sprintf("nesting is deeper than the limit of %d levels; flatten it", MaxDepth)}
}

// CheckJSON returns an *Error if text nests deeper than MaxDepth.
func CheckJSON(name string, text []byte) error {
	depth := 0
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			at = closingQuote(text, at+1, `"`)
		case '[', '{':
			if depth++; depth > MaxDepth {
				return tooDeep(name, LineAt(text, at))
			}
		case ']', '}':
			depth = max(depth-1, 0)
		}
	}
	return nil
}

// closingQuote returns the offset of the first quote, from at on, that no
// backslash escapes. A string of one line also ends with its line.
func closingQuote(text []byte, at int, quote string) int {
	for from := at; ; at++ {
		offset := bytes.Index(text[at:], []byte(quote))
		if offset < 0 {
			offset = len(text) - at
		}
		if len(quote) == 1 {
			if newline := bytes.IndexByte(text[at:at+offset], '\n'); newline >= 0 {
				return at + newline
			}
		}
		at += offset
		backslashes := at - from - len(bytes.TrimRight(text[from:at], `\`))
		if at == len(text) || quote[0] == '\'' || backslashes%2 == 0 {
			return at
		}
	}
}

// lineEnd returns the offset of the next newline, or the length of text.
func lineEnd(text []byte, at int) int {
	if offset := bytes.IndexByte(text[at:], '\n'); offset >= 0 {
		return at + offset
	}
	return len(text)
}
