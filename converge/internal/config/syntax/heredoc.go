package syntax

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

// manyLines is the number of lines from which HCL's quadratic way of joining them shows.
const manyLines = 300

// liftedHeredocs holds the parts of long heredocs, by the line that opens each.
type liftedHeredocs map[int][]hclsyntax.Expression

// liftHeredocs parses the body of each long heredoc in pieces, as a template file is. It returns
// text with a placeholder of as many lines for each. One that has a fault stays for HCL to report.
func liftHeredocs(name string, text []byte, minLines int) ([]byte, liftedHeredocs) {
	if !mayHaveHeredoc(text, minLines) {
		return text, nil
	}
	tokens, diags := hclsyntax.LexConfig(text, name, hcl.InitialPos)
	if diags.HasErrors() {
		return text, nil
	}
	var rest []byte
	lifted, copied, open, depth := liftedHeredocs{}, 0, 0, 0
	for i, token := range tokens {
		if token.Type == hclsyntax.TokenOHeredoc {
			if depth++; depth == 1 {
				open = i
			}
		}
		if token.Type != hclsyntax.TokenCHeredoc {
			continue
		}
		opener := tokens[open].Range
		lines := token.Range.Start.Line - opener.End.Line
		if depth--; depth > 0 || lines < minLines {
			continue
		}
		if parts, ok := parseHeredoc(text, tokens[open:i+1]); ok {
			lifted[opener.Start.Line] = parts
			rest = append(rest, text[copied:opener.End.Byte]...)
			rest = append(append(rest, placeholder(token.Range.Start.Byte-opener.End.Byte-1, lines-1)...), '\n')
			copied = token.Range.Start.Byte
		}
	}
	return append(rest, text[copied:]...), lifted
}

var heredocOpener = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<<-?(\S+)\s*$`) })

// mayHaveHeredoc spares most configs a second run of the lexer.
func mayHaveHeredoc(text []byte, minLines int) bool {
	var marker []byte
	length := 0
	for line := range bytes.Lines(text) {
		switch {
		case marker == nil && bytes.Contains(line, []byte("<<")):
			if match := heredocOpener().FindSubmatch(line); match != nil {
				marker, length = match[1], 0
			}
		case marker == nil, bytes.Equal(bytes.TrimSpace(line), marker):
			marker = nil
		default:
			if length++; length >= minLines {
				return true
			}
		}
	}
	return false
}

// parseHeredoc takes the tokens from the opening marker to the closing one.
func parseHeredoc(text []byte, tokens hclsyntax.Tokens) ([]hclsyntax.Expression, bool) {
	opener, end := tokens[0], tokens[len(tokens)-1].Range.Start.Byte
	var starts []int
	indent, plain := 0, true
	if bytes.HasPrefix(opener.Bytes, []byte("<<-")) {
		starts, indent, plain = findIndent(tokens)
	}
	var body []byte
	copied := opener.Range.End.Byte
	for _, start := range starts {
		body, copied = append(body, text[copied:start]...), start+indent
	}
	body = append(body, text[copied:end]...)
	if !plain || !isSafeToSplit(body) {
		return nil, false
	}
	expr, diags := parseInPieces(body, Pos{File: opener.Range.Filename, Line: opener.Range.End.Line, Offset: opener.Range.End.Byte})
	if diags.HasErrors() {
		return nil, false
	}
	return joinLiterals(flatten(nil, expr)), true
}

// findIndent returns where the lines start that <<- takes indent bytes off. As in HCL, those are
// the lines as ~ leaves them. An indent is plain if each of its bytes is one character.
func findIndent(tokens hclsyntax.Tokens) (starts []int, indent int, plain bool) {
	indent = input.MaxSize
	startsLine, depth := true, 0
	for i := 1; i < len(tokens)-1; i++ {
		token := tokens[i]
		switch token.Type {
		case hclsyntax.TokenTemplateSeqEnd:
			depth--
		case hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			if depth++; startsLine {
				return nil, 0, true
			}
		}
		if depth > 0 || token.Type != hclsyntax.TokenStringLit {
			continue
		}
		literal := trimmedLiteral(tokens[i-1], token, tokens[i+1])
		words, endsLine := bytes.TrimLeft(literal, " \t"), bytes.HasSuffix(literal, []byte("\n"))
		if isBlank := endsLine && len(bytes.TrimSpace(literal)) == 0; startsLine && !isBlank {
			if first, _ := utf8.DecodeRune(words); unicode.IsSpace(first) || unicode.In(first, unicode.M, unicode.Cf, unicode.Sk, unicode.Lm, unicode.Thai, unicode.Lao) && first >= utf8.RuneSelf {
				return nil, 0, false // it is more indent, or may join the space before it
			}
			starts, indent = append(starts, token.Range.Start.Byte), min(indent, len(literal)-len(words))
		}
		startsLine = endsLine
	}
	return starts, indent, true
}

func trimmedLiteral(before, token, after hclsyntax.Token) []byte {
	literal := token.Bytes
	if before.Type == hclsyntax.TokenTemplateSeqEnd && before.Bytes[0] == '~' {
		literal = bytes.TrimLeftFunc(literal, unicode.IsSpace)
	}
	if trimsBefore(after) {
		literal = bytes.TrimRightFunc(literal, unicode.IsSpace)
	}
	return literal
}

// flatten adds the parts of a template, and of the pieces that it was parsed in.
func flatten(parts []hclsyntax.Expression, expr hclsyntax.Expression) []hclsyntax.Expression {
	template, ok := expr.(*hclsyntax.TemplateExpr)
	if !ok {
		return append(parts, expr)
	}
	for _, part := range template.Parts {
		parts = flatten(parts, part)
	}
	return parts
}

// joinLiterals makes a heredoc that computes nothing one literal, as HCL does.
func joinLiterals(parts []hclsyntax.Expression) []hclsyntax.Expression {
	var text strings.Builder
	for _, part := range parts {
		literal, ok := part.(*hclsyntax.LiteralValueExpr)
		if !ok || literal.Val.Type() != cty.String {
			return parts
		}
		text.WriteString(literal.Val.AsString())
	}
	at := hcl.RangeBetween(parts[0].Range(), parts[len(parts)-1].Range())
	return []hclsyntax.Expression{&hclsyntax.LiteralValueExpr{Val: cty.StringVal(text.String()), SrcRange: at}}
}

// restore puts the heredocs in place of their placeholders in expr, which was parsed from text.
func (l liftedHeredocs) restore(expr hclsyntax.Expression, text []byte) {
	if len(l) == 0 {
		return
	}
	var found []*hclsyntax.TemplateExpr
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if template, ok := node.(*hclsyntax.TemplateExpr); ok && l[template.SrcRange.Start.Line] != nil && bytes.HasPrefix(text[template.SrcRange.Start.Byte:], []byte("<<")) {
			found = append(found, template)
		}
		return nil
	})
	for _, template := range found {
		template.Parts = slices.Clip(l[template.SrcRange.Start.Line])
	}
}
