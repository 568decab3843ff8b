package syntax

import (
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// maxExponent, in bits, is far beyond use; printing a larger number takes minutes.
const maxExponent = 4096

// IsHuge reports whether value is a number too large or too small to print.
func IsHuge(value cty.Value) bool {
	if value, _ = value.Unmark(); value.Type() != cty.Number || !value.IsKnown() || value.IsNull() {
		return false
	}
	exponent := value.AsBigFloat().MantExp(nil)
	return max(exponent, -exponent) > maxExponent || value.AsBigFloat().IsInf()
}

// setNumber stores a number of TOML or JSON.
func (a *Attribute) setNumber(spelling string) hcl.Diagnostics {
	a.Spelling = spelling
	if whole, err := strconv.ParseInt(spelling, 0, 64); err == nil {
		a.Value = withSpelling(cty.NumberIntVal(whole), spelling, a.Pos)
		return nil
	}
	if len(spelling) > input.MaxDigits {
		return a.fail(a.Error("the number is too long", "Put it in quotes if it is text."))
	}
	value, err := cty.ParseNumberVal(spelling)
	if err != nil || IsHuge(value) {
		return a.fail(a.Error("the number is not finite, or too large", "Write it in digits, or in quotes if it is text."))
	}
	a.Value = withSpelling(value, spelling, a.Pos)
	return nil
}

// withSpelling marks a number that would print otherwise than it was written. Used as
// text, 1.10 then stays 1.10, and 0o644 or 007 is refused, since either may be meant.
func withSpelling(number cty.Value, spelling string, at Pos) cty.Value {
	isFraction := strings.Contains(spelling, ".")
	if isFraction && !strings.HasSuffix(spelling, "0") || !isFraction && (len(spelling) < 2 || spelling[0] != '0') {
		return number
	}
	if strings.ContainsAny(spelling, "eE") && !strings.HasPrefix(spelling, "0x") {
		return number
	}
	text := number.AsBigFloat().Text('f', -1)
	d := &doubt.Doubt{Kind: doubt.Number, File: at.File, Line: at.Line, Written: strings.TrimPrefix(spelling, "+"), Puppet: text, Text: text}
	if isFraction {
		d.Puppet = d.Written
	}
	return doubt.Mark(number, d)
}

// ParseNumber reads a number as cty does, and keeps its spelling.
func ParseNumber(spelling string, at Pos) (cty.Value, bool) {
	number, err := cty.ParseNumberVal(spelling)
	if err != nil || IsHuge(number) {
		return cty.NilVal, false
	}
	return withSpelling(number, spelling, at), true
}

// markNumbers applies withSpelling to the numbers in an expression. Text is its
// source, and starts at the offset base.
func markNumbers(expr hclsyntax.Expression, text []byte, base int) {
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if literal, ok := node.(*hclsyntax.LiteralValueExpr); ok && literal.Val.Type() == cty.Number && !IsHuge(literal.Val) {
			at := literal.SrcRange
			literal.Val = withSpelling(literal.Val, string(text[at.Start.Byte-base:at.End.Byte-base]), At(at))
		}
		return nil
	})
}
