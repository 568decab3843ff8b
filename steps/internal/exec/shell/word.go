package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// shellVariable stands in a word for $SHELL, and unknown for any other expansion.
	shellVariable = "$SHELL"
	unknown       = "_"
)

// wordsOf returns a command's words without their quotes.
func wordsOf(call *syntax.CallExpr) []string {
	words := make([]string, len(call.Args))
	for i, word := range call.Args {
		words[i] = unquoted(word.Parts)
	}
	return words
}

func unquoted(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.TrimPrefix(part.Value, `\`)) // \sh only bypasses an alias
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(unquoted(part.Parts))
		case *syntax.ParamExp:
			if part.Param != nil && part.Param.Value == "SHELL" {
				text.WriteString(shellVariable)
			} else {
				text.WriteString(unknown)
			}
		default:
			text.WriteString(unknown)
		}
	}
	return text.String()
}

// A quotedScript is the text that a word or a here-document hands to a shell.
type quotedScript struct {
	text []byte
	// offsets has the place in the outer script of each byte of text, and of its end.
	offsets []int
	// escape makes more text fit inside the word's quotes.
	escape *strings.Replacer
}

// quotedScriptOf reports false unless word is one pair of quotes.
func quotedScriptOf(source string, word *syntax.Word) (quotedScript, bool) {
	var q quotedScript
	if len(word.Parts) != 1 {
		return q, false
	}
	start, end := offset(word.Pos())+1, offset(word.End())-1
	switch part := word.Parts[0].(type) {
	case *syntax.SglQuoted:
		if part.Dollar {
			return q, false
		}
		q.escape = strings.NewReplacer(`'`, `'\''`)
		q.addVerbatim(source, start, end)
	case *syntax.DblQuoted:
		if part.Dollar {
			return q, false
		}
		q.escape = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`)
		q.addExpanded(source, start, end, part.Parts, "$`\"\\\n")
	default:
		return q, false
	}
	q.offsets = append(q.offsets, end)
	return q, true
}

func (q *quotedScript) add(char byte, at int) {
	q.text, q.offsets = append(q.text, char), append(q.offsets, at)
}

// insertions returns those for the text, placed and escaped for the outer script.
func (q quotedScript) insertions(shell string, nesting int) (found []insertion) {
	for _, in := range insertionsFor(shell, string(q.text), nesting+1) {
		found = append(found, insertion{q.offsets[in.offset], q.escape.Replace(in.text)})
	}
	return found
}

func (q *quotedScript) addVerbatim(source string, start, end int) {
	for at := start; at < end; at++ {
		q.add(source[at], at)
	}
}

// addExpanded adds source[start:end], which holds parts. A backslash escapes only the special characters.
func (q *quotedScript) addExpanded(source string, start, end int, parts []syntax.WordPart, special string) {
	for _, part := range parts {
		if _, isText := part.(*syntax.Lit); !isText {
			q.addEscaped(source, start, offset(part.Pos()), special)
			q.add(unknown[0], offset(part.Pos()))
			start = offset(part.End())
		}
	}
	q.addEscaped(source, start, end, special)
}

func (q *quotedScript) addEscaped(source string, start, end int, special string) {
	for at := start; at < end; at++ {
		if source[at] != '\\' || at+1 == end || !strings.Contains(special, source[at+1:at+2]) {
			q.add(source[at], at)
			continue
		}
		if source[at+1] != '\n' {
			q.add(source[at+1], at)
		}
		at++
	}
}

// substitutionStart returns the offset of the first command of a word that is
// only "$(...)" or <(...).
func substitutionStart(word *syntax.Word) (int, bool) {
	parts := word.Parts
	if quoted, ok := parts[0].(*syntax.DblQuoted); ok && len(parts) == 1 {
		parts = quoted.Parts
	}
	if len(parts) != 1 {
		return 0, false
	}
	var list []*syntax.Stmt
	switch part := parts[0].(type) {
	case *syntax.CmdSubst:
		list = part.Stmts
	case *syntax.ProcSubst:
		list = part.Stmts
	}
	if len(list) == 0 || list[0].Cmd == nil { // bash's $(<file) must stand alone
		return 0, false
	}
	return offset(list[0].Pos()), true
}

func offset(pos syntax.Pos) int { return int(pos.Offset()) }
