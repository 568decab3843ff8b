package decode

import (
	"bytes"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
)

const noBreakSpace = "\u00a0"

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
	case bytes.Contains(near, []byte(noBreakSpace)):
		cause += "; this line or the one above has a no-break space (U+00A0), so retype its spaces"
	}
	return at.Errorf("invalid %s: %s", format, cause)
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

// checkSpaces refuses an entry whose layout a no-break space has changed, as
// in text copied from a web page. It is valid YAML, but never what was meant.
func checkSpaces(file *tree.File, key, value *yaml.Node) error {
	isPlain := func(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Style == 0 }
	line := 0
	if isPlain(value) && value.Line > key.Line {
		word, _, found := strings.Cut(value.Value, noBreakSpace)
		if found && !strings.Contains(word, " ") && (word == "-" || strings.HasSuffix(word, ":")) {
			line = value.Line
		}
	}
	if isPlain(key) && strings.HasPrefix(key.Value, noBreakSpace) {
		line = key.Line
	}
	if line == 0 {
		return nil
	}
	return tree.Place{File: file, Line: line}.Errorf("a no-break space (U+00A0) stands where YAML needs a plain one; retype the line's spaces, or quote the text")
}
