package syntax

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/internal/rawtext"
)

func parseHCL(name string, text []byte) (*File, hcl.Diagnostics) {
	if err := input.CheckHCL(name, text); err != nil {
		return nil, Pos{File: name}.FromError(err)
	}
	// A heredoc cannot end without a newline.
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(slices.Clip(text), '\n')
	}
	text, heredocs := liftHeredocs(name, text, manyLines)
	text = exactLiterals(text, hclsyntax.LexConfig)
	parsed, diags := hclsyntax.ParseConfig(text, name, hcl.InitialPos)
	body, ok := parsed.Body.(*hclsyntax.Body)
	if diags.HasErrors() || !ok {
		diags = firstError(diags, text, 0)
		diags[0].Detail = cmp.Or(hintFor(text, diags[0].Subject.Start.Line, hclHints), diags[0].Detail)
		// In a heredoc a directive is in order, and its faults have other summaries.
		if diags[0].Summary == "Argument or block definition required" && strings.HasPrefix(strings.TrimSpace(input.Line(text, diags[0].Subject.Start.Line)), "%{") {
			diags[0].Detail = directiveAdvice
		}
		return nil, diags
	}
	file := &File{Block: Block{Pos: Pos{File: name, Line: 1}}}
	fillFromHCL(&file.Block, body, text, heredocs)
	file.Blocks = slices.DeleteFunc(file.Blocks, func(block *Block) bool {
		wrong := checkLabels(block)
		diags = append(diags, wrong...)
		return wrong != nil
	})
	return file, diags
}

func checkLabels(block *Block) hcl.Diagnostics {
	names, known := labelNames(block.Type)
	if !known || len(names) == len(block.Labels) || block.Type == "resource" && len(block.Labels) == 1 {
		return nil
	}
	form := block.Type
	if len(names) > 0 {
		form += ` "` + strings.Join(names, `" "`) + `"`
	}
	return block.Error(fmt.Sprintf("wrong number of labels on a %s block", block.Type), "Write "+form+" { ... }.")
}

func fillFromHCL(block *Block, body *hclsyntax.Body, text []byte, heredocs liftedHeredocs) {
	for name, parsed := range body.Attributes {
		attribute := &Attribute{Pos: At(parsed.NameRange), EndLine: parsed.SrcRange.End.Line, Name: name}
		markNumbers(parsed.Expr, text, 0)
		heredocs.restore(parsed.Expr, text)
		attribute.set(parsed.Expr)
		block.Attributes = append(block.Attributes, attribute)
	}
	slices.SortFunc(block.Attributes, func(a, b *Attribute) int { return cmp.Compare(a.Offset, b.Offset) })
	for _, parsed := range body.Blocks {
		nested := &Block{Pos: At(parsed.TypeRange), Type: parsed.Type}
		for _, label := range parsed.Labels {
			nested.Labels = append(nested.Labels, rawtext.Unescape(label))
		}
		fillFromHCL(nested, parsed.Body, text, heredocs)
		block.Blocks = append(block.Blocks, nested)
	}
}

// set stores expr, as a Value if it is a literal.
func (a *Attribute) set(expr hclsyntax.Expression) {
	if template, ok := expr.(*hclsyntax.TemplateExpr); ok && template.IsStringLiteral() {
		expr = template.Parts[0]
	}
	if literal, ok := expr.(*hclsyntax.LiteralValueExpr); ok && !IsHuge(literal.Val) {
		a.Value = literal.Val
	} else {
		a.Expr = expr
	}
}

// ParseTemplate reads a template file.
func ParseTemplate(name string, text []byte) (hclsyntax.Expression, hcl.Diagnostics) {
	if err := input.CheckTemplate(name, text); err != nil {
		return nil, Pos{File: name}.FromError(err)
	}
	return parseInPieces(text, Pos{File: name, Line: 1})
}

// parseInPieces parses a template that starts at a place. HCL takes quadratic
// time to join the lines of a long one.
func parseInPieces(text []byte, at Pos) (hclsyntax.Expression, hcl.Diagnostics) {
	text = exactLiterals(text, hclsyntax.LexTemplate)
	expr, diags := parsePieces(text, at, manyLines)
	if diags.HasErrors() {
		return nil, firstError(diags, text, at.Offset)
	}
	return expr, nil
}

func parsePieces(text []byte, at Pos, minLines int) (hclsyntax.Expression, hcl.Diagnostics) {
	const pieceSize = 4096
	lines := lineCounter{text, Pos{File: at.File, Line: at.Line}}
	whole := &hclsyntax.TemplateExpr{SrcRange: at.Range()}
	for _, end := range input.TemplateBreaks(text, pieceSize) {
		start := Pos{at.File, lines.last.Line, at.Offset + lines.last.Offset}
		expr, diags := parsePiece(text[lines.last.Offset:end], start, minLines)
		if diags.HasErrors() {
			return nil, diags
		}
		whole.Parts = append(whole.Parts, expr)
		lines.at(end)
	}
	if len(whole.Parts) == 1 {
		return whole.Parts[0], nil
	}
	return whole, nil
}

// ParseExpression reads an expression that was given as a string at a place.
func ParseExpression(text string, at Pos) (hclsyntax.Expression, hcl.Diagnostics) {
	end, err := input.CheckExpression(at.File, []byte(text))
	if err != nil {
		return nil, at.within(err)
	}
	// What follows a stray brace is unchecked, and the brace is error enough.
	expr, diags := parseExact([]byte(text[:min(end+1, len(text))]), at)
	if diags.HasErrors() {
		return nil, diags[:1]
	}
	return expr, nil
}

// parseExact parses an expression that keeps the bytes of its text and the digits of its numbers.
func parseExact(text []byte, at Pos) (hclsyntax.Expression, hcl.Diagnostics) {
	text = exactLiterals(text, hclsyntax.LexExpression)
	expr, diags := hclsyntax.ParseExpression(text, at.File, at.Range().Start)
	if !diags.HasErrors() {
		markNumbers(expr, text, at.Offset)
	}
	return expr, diags
}

// firstError keeps the earliest error, since the rest tend to follow from it.
// Text starts at offset base. An error just after ${ or %{ is usually shell
// text, so it gets the escape as its way out.
func firstError(diags hcl.Diagnostics, text []byte, base int) hcl.Diagnostics {
	first := slices.MinFunc(diags, func(a, b *hcl.Diagnostic) int {
		return cmp.Compare(a.Subject.Start.Byte, b.Subject.Start.Byte)
	})
	before := text[:max(0, min(first.Subject.Start.Byte-base+len("%{"), len(text)))]
	before = before[bytes.LastIndexByte(before[:max(0, len(before)-len("%{"))], '\n')+1:]
	dollar, percent := bytes.LastIndex(before, []byte("${")), bytes.LastIndex(before, []byte("%{"))
	line, _, _ := bytes.Cut(text[max(0, min(first.Subject.Start.Byte-base, len(text))):], []byte("\n"))
	switch {
	case bytes.HasPrefix(line, []byte("<<")):
		first.Detail = "A heredoc starts with <<WORD or <<-WORD, with no quotes around the word and nothing after it, not even a space."
	case dollar > percent && bytes.HasPrefix(before[dollar:], []byte("${{")):
		first.Detail += " Only TOML doubles the braces: here an expression is ${...}, and a literal ${ is $${."
	case dollar > percent:
		first.Detail += " If ${...} is meant for a shell, write $${...}."
	case percent > dollar:
		first.Detail += " If %{...} is meant literally, write %%{...}."
	}
	return hcl.Diagnostics{first}
}
