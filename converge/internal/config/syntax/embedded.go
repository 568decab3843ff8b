package syntax

import (
	"bytes"
	"cmp"
	"strings"
	"unsafe"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

// OneLine is an expression from a string that takes one line of its file,
// however many newlines it holds. Its errors belong on that line.
type OneLine struct {
	*hclsyntax.ParenthesesExpr
}

// Value implements hcl.Expression.
func (e OneLine) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	value, diags := e.Expression.Value(ctx)
	return value, pin(diags, e.SrcRange)
}

// pin moves the errors that lie inside a string to the string's line.
func pin(diags hcl.Diagnostics, to hcl.Range) hcl.Diagnostics {
	for _, diag := range diags {
		if at := diag.Subject; at != nil && at.Filename == to.Filename && to.Start.Byte <= at.Start.Byte && at.Start.Byte <= to.End.Byte {
			diag.Subject = Pos{to.Filename, to.Start.Line, at.Start.Byte}.Range().Ptr()
		}
	}
	return diags
}

// broken stands for an expression that did not parse, so that the rest of its
// file can still be checked.
type broken struct {
	*hclsyntax.LiteralValueExpr
	diags hcl.Diagnostics
}

func (e broken) Value(*hcl.EvalContext) (cty.Value, hcl.Diagnostics) { return cty.DynamicVal, e.diags }

func (a *Attribute) fail(diags hcl.Diagnostics) hcl.Diagnostics {
	a.Expr = broken{&hclsyntax.LiteralValueExpr{Val: cty.DynamicVal, SrcRange: a.Range()}, diags}
	return diags
}

func (a *Attribute) span(length int) hcl.Range {
	span := a.Range()
	span.End.Byte += length
	return span
}

func isTemplate(text string) bool {
	return strings.Contains(text, "${") || strings.Contains(text, "%{")
}

// setJSONString stores a JSON string, which is an HCL template.
func (a *Attribute) setJSONString(text string) hcl.Diagnostics {
	if !isTemplate(text) {
		a.Value = exactString(text)
		return nil
	}
	if err := input.CheckTemplate(a.File, []byte(text)); err != nil {
		return a.fail(a.within(err))
	}
	span := a.span(len(text))
	expr, diags := parseInPieces([]byte(text), a.Pos)
	if diags != nil {
		return a.fail(pin(diags, span))
	}
	if a.set(expr); a.Expr != nil {
		a.Expr = OneLine{&hclsyntax.ParenthesesExpr{Expression: expr, SrcRange: span}}
	}
	return nil
}

const (
	tomlOpen  = "${{"
	tomlClose = "}}"
)

// setTOMLString stores a TOML string, which is literal but for ${{ ... }}. Raw
// is the string as it was written, which tells the line of each expression.
func (a *Attribute) setTOMLString(text, raw []byte) hcl.Diagnostics {
	if !bytes.Contains(text, []byte(tomlOpen)) {
		// Most of a large config is such text. It is a part of the file or the
		// parser's own copy, and neither is ever written to.
		literal := unsafe.String(unsafe.SliceData(text), len(text))
		a.Value = exactString(literal)
		return a.warnOfTemplate(raw, literal)
	}
	template := &hclsyntax.TemplateExpr{SrcRange: a.span(len(text))}
	var literals []string
	literal := func(text string) {
		if text != "" {
			literals = append(literals, text)
			template.Parts = append(template.Parts, &hclsyntax.LiteralValueExpr{Val: exactString(text), SrcRange: a.Range()})
		}
	}
	written := raw
	at, computed, singleQuoted := a.Pos, false, bytes.HasPrefix(raw, []byte("'"))
	for {
		before, rest, found := bytes.Cut(text, []byte(tomlOpen))
		if !found {
			literal(string(text))
			break
		}
		var skipped []byte
		if skipped, raw, found = bytes.Cut(raw, []byte(tomlOpen)); found {
			at.Line += bytes.Count(skipped, []byte("\n"))
		}
		at.Offset = template.SrcRange.End.Byte - len(rest)
		if unescaped, escaped := bytes.CutSuffix(before, []byte("$")); escaped {
			literal(string(unescaped) + tomlOpen)
			text = rest
			continue
		}
		literal(string(before))
		expr, length, diags := tomlExpression(rest, at)
		if diags != nil {
			return a.fail(diags)
		}
		template.Parts = append(template.Parts, expr)
		text, computed = rest[length:], true
	}
	// Expressions lead people to single quotes, where they forget that \n is no escape.
	const advice = `For a newline, write ${{ "\n" }} in place of each. For those two characters, write ${{ "\\n" }}.`
	switch {
	case !computed || !singleQuoted:
	case bytes.HasSuffix(text, []byte(`\n`)):
		at.Line = a.EndLine
		return a.fail(at.Error(`the string ends in \n, which in single quotes is a backslash and an n`, advice))
	case strings.EqualFold(a.Name, "content") && a.EndLine == a.Line && hasBareEscape(literals):
		return a.fail(at.Error(`the content holds \n, which in single quotes is a backslash and an n`, advice))
	}
	a.setTemplate(template)
	return a.warnOfTemplate(written, literals...)
}

// hasBareEscape reports whether a \n stands outside quotes. Inside them it is
// probably for the program that reads the file, as in a printf format.
func hasBareEscape(literals []string) bool {
	var quote, previous rune
	for _, r := range strings.Join(literals, " ") {
		switch {
		case previous == '\\':
			if r == 'n' && quote == 0 {
				return true
			}
			r = 0
		case r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		}
		previous = r
	}
	return false
}

// setTemplate lets a string that is exactly one expression keep its type.
func (a *Attribute) setTemplate(template *hclsyntax.TemplateExpr) {
	var expr hclsyntax.Expression = template
	if len(template.Parts) == 1 {
		expr = template.Parts[0]
	}
	if a.set(expr); a.Expr != nil && a.EndLine == a.Line {
		a.Expr = OneLine{&hclsyntax.ParenthesesExpr{Expression: expr, SrcRange: template.SrcRange}}
	}
}

// tomlExpression parses what follows ${{, and returns its length with the }}.
func tomlExpression(text []byte, at Pos) (hclsyntax.Expression, int, hcl.Diagnostics) {
	const escape = "For a literal ${{, write $${{."
	end, err := input.CheckExpression(at.File, text)
	if err != nil {
		return nil, 0, at.within(err)
	}
	if !bytes.HasPrefix(text[end:], []byte(tomlClose)) {
		return nil, 0, at.Error("${{ is not closed", cmp.Or(expressionHint(text[:end]), "End the expression with }}. "+escape))
	}
	expr, diags := parseExact(text[:end], at)
	if diags.HasErrors() {
		return nil, 0, at.Error(diags[0].Summary, cmp.Or(expressionHint(text[:end]), diags[0].Detail+" "+escape))
	}
	return expr, end + len(tomlClose), nil
}
