package main

import (
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

// widthOf returns the columns of a terminal, or 0 for any other stream.
func widthOf(stream *os.File) int {
	width, _, err := term.GetSize(int(stream.Fd()))
	if err != nil {
		return 0
	}
	return width
}

// shorten cuts text to width, and shows that it did.
func shorten(text string, width int) string {
	const mark = "..."
	letters := []rune(text)
	if len(letters) <= width {
		return text
	}
	return string(letters[:max(0, width-len(mark))]) + mark
}

// wrap breaks text between words. A word that is longer than width stays whole.
func wrap(text string, width int) []string {
	var lines []string
	for word := range strings.SplitSeq(text, " ") {
		if last := len(lines) - 1; last >= 0 && utf8.RuneCountInString(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
