package config

import (
	"bytes"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// Format lays out an HCL file, or returns why it does not parse. The file keeps its byte-order
// mark and its kind of line ends, and one whose layout is right comes back as it is.
func Format(name string, saved []byte) ([]byte, Diagnostics) {
	diags := diag.NewCollector()
	text, err := input.Read(name, bytes.NewReader(saved))
	if err != nil {
		diags.Report(syntax.Pos{File: name}.FromError(err))
	} else if file, refusal := syntax.Parse(name, ".hcl", text); file == nil {
		diags.Report(refusal)
	}
	if diags.HasErrors() {
		// With no sources it quotes no line, which might hold a secret.
		return nil, diags.Diagnostics(diag.NewSources(new(secret.Known), func() []string { return nil }))
	}
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n') // a heredoc cannot end without one
	}
	formatted := hclwrite.Format(text)
	if bytes.Equal(formatted, text) {
		return saved, nil
	}
	if bytes.Contains(saved, []byte("\r\n")) {
		formatted = bytes.ReplaceAll(formatted, []byte("\n"), []byte("\r\n"))
	}
	if bytes.HasPrefix(saved, []byte(input.BOM)) {
		formatted = append([]byte(input.BOM), formatted...)
	}
	return formatted, nil
}
