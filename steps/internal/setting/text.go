package setting

import (
	"slices"
	"strings"
)

// A splice replaces the bytes from from up to to.
type splice struct {
	from, to int
	text     string
}

// spliced makes splices that do not overlap.
func spliced(text string, splices ...splice) string {
	slices.SortStableFunc(splices, func(a, b splice) int { return a.from - b.from })
	var out strings.Builder
	at := 0
	for _, s := range splices {
		out.WriteString(text[at:max(at, s.from)])
		out.WriteString(s.text)
		at = max(at, s.from, s.to)
	}
	return out.String() + text[at:]
}

func lineAt(text string, at int) int { return 1 + strings.Count(text[:at], "\n") }

func lineStart(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }

// lineEnd returns the offset at which the line's CRLF or LF begins.
func lineEnd(text string, at int) int {
	return at + len(strings.TrimRight(text[at:nextLine(text, at)], "\r\n"))
}

func nextLine(text string, at int) int {
	if offset := strings.IndexByte(text[at:], '\n'); offset >= 0 {
		return at + offset + 1
	}
	return len(text)
}

func skipSpace(text string, at int) int { return len(text) - len(strings.TrimLeft(text[at:], " \t")) }

func indentAt(text string, at int) string {
	start := lineStart(text, at)
	return text[start:skipSpace(text, start)]
}

func beginsLine(text string, at int) bool { return skipSpace(text, lineStart(text, at)) == at }

// newline returns the line end for a new line at an offset: that of the line above, or else of the first.
func newline(text string, at int) string {
	end := max(lineStart(text, at), nextLine(text, 0))
	if strings.HasSuffix(text[:end], "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// insertLines returns the splice that adds lines where one begins, or at the end of the text.
func insertLines(text string, at int, lines ...string) splice {
	end := newline(text, at)
	added := strings.Join(lines, end) + end
	if at > 0 && text[at-1] != '\n' {
		added = end + added
	}
	return splice{at, at, added}
}

// outsideBlocks moves a place for new lines out of a marked block, whose keeper would drop them.
func outsideBlocks(text string, at int) int {
	isMarker := func(start int, word string) bool {
		words := strings.Fields(text[start:lineEnd(text, start)])
		return len(words) > 2 && strings.Trim(words[0], "#;") == "" && words[1] == word
	}
	begin := strings.LastIndex(text[:at], " BEGIN ")
	if begin < 0 || !isMarker(lineStart(text, begin), "BEGIN") {
		return at
	}
	for line := nextLine(text, begin); line < len(text); line = nextLine(text, line) {
		switch bare := strings.TrimSpace(text[line:lineEnd(text, line)]); {
		case isMarker(line, "END"):
			return max(at, nextLine(text, line))
		case line >= at && bare != "" && bare[0] != '#' && bare[0] != ';' && strings.Contains(text[line:], " END "):
			return lineStart(text, begin)
		}
	}
	return at
}

// commentStart returns where a comment begins after a value, or the length of the text. One
// of marks begins it after a space, outside quotes.
func commentStart(text, marks string) int {
	for at := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == '"' || c == '\'':
			if end := closingQuote(text, at, true); end > 0 {
				at = end - 1
			}
		case strings.IndexByte(marks, c) >= 0 && at > 0 && (text[at-1] == ' ' || text[at-1] == '\t'):
			return at
		}
	}
	return len(text)
}

// closingQuote returns the offset after the quote that closes the one at open, or -1.
func closingQuote(text string, open int, escapes bool) int {
	for at := open + 1; at < len(text); at++ {
		if text[at] == text[open] {
			return at + 1
		}
		if text[at] == '\\' && escapes {
			at++
		}
	}
	return -1
}

func endsInBackslash(text string) bool { return (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1 }

// nameLength returns the length of the name, as of a variable, that text begins with.
func nameLength(text string) int {
	for at, c := range text {
		if c != '_' && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9' || at == 0) {
			return at
		}
	}
	return len(text)
}
