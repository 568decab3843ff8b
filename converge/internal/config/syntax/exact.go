package syntax

import (
	"bytes"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/rawtext"
)

// exactString keeps the bytes of text, which cty would rewrite to Unicode's composed form.
func exactString(text string) cty.Value { return cty.StringVal(rawtext.Escape(text)) }

type lexer func(text []byte, name string, start hcl.Pos) (hclsyntax.Tokens, hcl.Diagnostics)

// exactLiterals is exactString for the strings in HCL source, which its parser makes
// into values at once. Lines keep their numbers.
func exactLiterals(text []byte, lex lexer) []byte {
	if !bytes.Contains(text, []byte(`\u`)) && !bytes.Contains(text, []byte(`\U`)) && rawtext.Escape(string(text)) == string(text) {
		return text
	}
	tokens, _ := lex(text, "", hcl.InitialPos) // the parser reports the errors
	var exact []byte
	copied := 0
	for _, token := range tokens {
		literal := string(token.Bytes)
		if token.Type == hclsyntax.TokenQuotedLit {
			literal = unicodeEscape.ReplaceAllStringFunc(literal, decodeUnlessASCII)
		} else if token.Type != hclsyntax.TokenStringLit {
			continue
		}
		if escaped := rawtext.Escape(literal); escaped != literal {
			exact = append(append(exact, text[copied:token.Range.Start.Byte]...), escaped...)
			copied = token.Range.End.Byte
		}
	}
	return append(exact, text[copied:]...)
}

// unicodeEscape also matches \\, so that a u after that starts nothing.
var unicodeEscape = regexp.MustCompile(`\\(\\|u[[:xdigit:]]{4}|U[[:xdigit:]]{8})`)

func decodeUnlessASCII(escape string) string {
	if r, _, _, err := strconv.UnquoteChar(escape, '"'); err == nil && r >= utf8.RuneSelf {
		return string(r)
	}
	return escape
}
