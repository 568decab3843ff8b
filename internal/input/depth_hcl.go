package input

import (
	"bytes"
	"fmt"
)

// MaxOperators limits the operators of one HCL expression. A chain such as
// a + b + c, !!!a or a ? b : c ? d : e nests without any bracket.
const MaxOperators = 1000

// maxFragments limits the lines, $ and % of one string, or of one directive of a
// template, because HCL takes quadratic time to join them.
const maxFragments = 50_000

// maxUnclosed leaves a few /* to the parser, which explains shell text such as ${a%/*}.
const maxUnclosed = 10

// CheckHCL returns an *Error if an HCL file nests deeper than MaxDepth, or
// chains more than MaxOperators.
func CheckHCL(name string, text []byte) error {
	_, err := scanHCL(name, text, hclBody)
	return err
}

// CheckTemplate is CheckHCL for text in HCL's template syntax.
func CheckTemplate(name string, text []byte) error {
	_, err := scanHCL(name, text, hclTemplate)
	return err
}

// TemplateBreaks returns the ends of pieces, of at least size bytes but for the
// last, that are templates by themselves and together mean what text does.
func TemplateBreaks(text []byte, size int) []int {
	var ends []int
	s := hclScanner{text: text, level: hclLevel{mode: hclTemplate}}
	for next := size; s.at < len(text); s.step() {
		if s.at < next || len(s.outer) > 0 || s.level.depth > 0 || text[s.at-1] != '\n' {
			continue
		}
		// ${~ would trim the line before it, and the lexer drops a byte-order mark.
		if rest := text[s.at:]; !bytes.HasPrefix(rest[1:], []byte("{~")) && !bytes.HasPrefix(rest, []byte(BOM)) {
			ends, next = append(ends, s.at), s.at+size
		}
	}
	return append(ends, len(text))
}

// CheckExpression is CheckHCL for the expression at the start of text. That
// ends at the first closing brace that it did not open, or else with text; end
// is the offset of that place.
func CheckExpression(name string, text []byte) (end int, err error) {
	return scanHCL(name, text, hclExpression)
}

func scanHCL(name string, text []byte, mode hclMode) (int, error) {
	s := hclScanner{text: text, level: hclLevel{mode: mode, hasWord: true}}
	for s.at < len(text) && !s.ended {
		s.step()
		if s.level.depth > MaxDepth {
			return 0, tooDeep(name, LineAt(text, s.at-1))
		}
		if s.level.fragments > maxFragments {
			cause := "one heredoc, string or directive has more lines, $ and % than the limit of 50,000; put the text in a file and use src"
			return 0, &Error{File: name, Line: LineAt(text, s.at-1), Cause: cause}
		}
		if s.unclosed > maxUnclosed {
			cause := "a comment is not closed; end it with */, or if ${...} is meant for a shell, write $${...}"
			return 0, &Error{File: name, Line: LineAt(text, s.at-1), Cause: cause}
		}
		if s.hugeNumber {
			return 0, &Error{File: name, Line: LineAt(text, s.at-1), Cause: "the number is too large or too long; put it in quotes if it is text"}
		}
		if s.level.operators > MaxOperators {
			cause := fmt.Sprintf("an expression nests more operators than the limit of %d; split it", MaxOperators)
			return 0, &Error{File: name, Line: LineAt(text, s.at-1), Cause: cause}
		}
	}
	// HCL's lexer would take all that follows for plain text.
	if rest := text[s.loneCR:]; s.loneCR > 0 && (bytes.Contains(rest, []byte("${")) || bytes.Contains(rest, []byte("%{"))) {
		return 0, &Error{File: name, Line: LineAt(text, s.loneCR), Cause: `a carriage return stands without a line feed; remove it, or write ${"\r"}`}
	}
	return min(s.at, len(text)), nil
}
