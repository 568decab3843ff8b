package syntax

import (
	"bytes"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

// parsePiece parses a part of a template that could not be split, because an if or a for spans it.
// A body of minLines or more is parsed apart, where it can be.
func parsePiece(text []byte, at Pos, minLines int) (hclsyntax.Expression, hcl.Diagnostics) {
	bodies, rest := map[int]hclsyntax.Expression{}, text
	for _, body := range longBodies(text, minLines) {
		lines := text[body.Start.Byte:body.End.Byte]
		expr, diags := parsePieces(lines, Pos{at.File, at.Line + body.Start.Line - 1, at.Offset + body.Start.Byte}, minLines)
		// One that has a fault stays, so that the template's first fault is the one reported.
		if standIn := placeholder(len(lines), body.End.Line-body.Start.Line); !diags.HasErrors() && len(standIn) == len(lines) {
			if len(bodies) == 0 {
				rest = slices.Clone(text)
			}
			copy(rest[body.Start.Byte:], standIn)
			bodies[at.Offset+body.Start.Byte+len("${")] = &hclsyntax.TemplateExpr{Parts: flatten(nil, expr), SrcRange: expr.Range()}
		}
	}
	expr, diags := hclsyntax.ParseTemplate(rest, at.File, at.Range().Start)
	if diags.HasErrors() {
		return nil, diags
	}
	markNumbers(expr, rest, at.Offset)
	restoreBodies(expr, bodies)
	return expr, nil
}

// longBodies returns the whole lines inside each outermost directive, if they are many.
func longBodies(text []byte, minLines int) (bodies []hcl.Range) {
	if bytes.Count(text, []byte("\n")) < minLines || !bytes.Contains(text, []byte("%{")) || !isSafeToSplit(text) {
		return nil
	}
	tokens, diags := hclsyntax.LexTemplate(text, "", hcl.InitialPos)
	if diags.HasErrors() {
		return nil
	}
	var body hcl.Range
	sequences, directives := 0, 0
	for i, token := range tokens[:len(tokens)-1] {
		next := tokens[i+1]
		switch {
		case token.Type == hclsyntax.TokenTemplateSeqEnd:
			sequences--
		case token.Type == hclsyntax.TokenTemplateInterp, token.Type == hclsyntax.TokenTemplateControl && sequences > 0:
			sequences++
		case token.Type == hclsyntax.TokenTemplateControl:
			sequences++
			change := directiveDepth(next)
			if directives == 1 && change <= 0 {
				if body.End.Line-body.Start.Line >= minLines {
					bodies = append(bodies, body)
				}
				body = hcl.Range{}
			}
			directives += change
		case sequences == 0 && directives == 1 && bytes.HasSuffix(token.Bytes, []byte("\n")) && !trimsBefore(next):
			if body.End = next.Range.Start; body.Start.Line == 0 {
				body.Start = body.End
			}
		}
	}
	return bodies
}

// directiveDepth says how a directive's keyword changes the nesting.
func directiveDepth(keyword hclsyntax.Token) int {
	switch string(keyword.Bytes) {
	case "if", "for":
		return 1
	case "endif", "endfor":
		return -1
	}
	return 0
}

// isSafeToSplit is false if the lexer would treat a piece otherwise than the whole: it drops a
// byte-order mark at the start, and has its own way with a lone CR.
func isSafeToSplit(text []byte) bool {
	return !bytes.Contains(text, []byte(input.BOM)) && bytes.Count(text, []byte("\r")) == bytes.Count(text, []byte("\r\n"))
}

func trimsBefore(token hclsyntax.Token) bool {
	return token.Type != hclsyntax.TokenStringLit && bytes.HasSuffix(token.Bytes, []byte("{~"))
}

// placeholder returns an interpolation with that many newlines and, if they leave room, of that size.
func placeholder(size, newlines int) []byte {
	padding := max(0, size-newlines-len("${0}"))
	return slices.Concat([]byte("${0"), bytes.Repeat([]byte("\n"), newlines), bytes.Repeat([]byte(" "), padding), []byte("}"))
}

// restoreBodies replaces the placeholders, which it knows by their offsets.
func restoreBodies(expr hclsyntax.Expression, bodies map[int]hclsyntax.Expression) {
	if len(bodies) == 0 {
		return
	}
	var templates []*hclsyntax.TemplateExpr
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if template, ok := node.(*hclsyntax.TemplateExpr); ok {
			templates = append(templates, template)
		}
		return nil
	})
	for _, template := range templates {
		for i, part := range template.Parts {
			if _, isLiteral := part.(*hclsyntax.LiteralValueExpr); isLiteral && bodies[part.Range().Start.Byte] != nil {
				template.Parts[i] = bodies[part.Range().Start.Byte]
			}
		}
	}
}
