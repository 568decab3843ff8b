package decode

import (
	"bytes"
	"slices"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
)

// syntaxErrorAt reports a parser's error, with any cause near it that the parser
// does not name. It never quotes the text, which may hold secrets.
func syntaxErrorAt(at tree.Place, text []byte, format, cause string) error {
	// A parser may notice an error only on the next line.
	var near []byte
	number := 0
	for line := range bytes.Lines(text) {
		if number++; number > at.Line {
			break
		} else if number >= at.Line-1 {
			near = append(near, line...)
		}
	}
	switch {
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")):
		cause = "the file starts with a Markdown fence; remove the lines with ```"
	case conflictLine(text) > 0:
		at.Line, cause = conflictLine(text), "the file has the markers of a merge conflict; resolve it"
	case bytes.ContainsAny(near, curlyQuotes) && format != "YAML":
		cause += "; this line or the one above has curly quotes, so retype them as straight ones"
	case bytes.Contains(near, []byte(noBreakSpace)):
		cause += "; this line or the one above has a no-break space (U+00A0), so retype its spaces"
	}
	return at.Errorf("invalid %s: %s", format, cause)
}

// conflictLine returns the line on which git's markers of a conflict start, or 0.
func conflictLine(text []byte) int {
	number := 0
	for line := range bytes.Lines(text) {
		if number++; bytes.HasPrefix(line, []byte("<<<<<<< ")) {
			return number
		}
	}
	return 0
}

// jsonHint explains what stands at the offset where JSON stops being valid.
func jsonHint(text []byte, offset int) string {
	before, rest := bytes.TrimSpace(text[:offset]), text[offset:]
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return bytes.HasPrefix(rest, []byte(prefix)) })
	}
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return "; the file is empty, so write {} or remove it"
	case starts("//", "/*", "#"):
		return "; JSON has no comments, so remove this one"
	case starts("]", "}") && bytes.HasSuffix(before, []byte(",")):
		return "; remove the comma before it"
	case starts("NaN", "Infinity"):
		return "; JSON has only finite numbers, so write one or null"
	}
	return ""
}
