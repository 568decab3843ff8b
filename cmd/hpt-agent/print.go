package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge"
)

// printf writes a result. A failure to write shows when c.out is flushed.
func (c *cli) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(escapingWriter{c.out}, format, args...)
}

func (c *cli) printJSON(value any) {
	encoder := json.NewEncoder(escapingWriter{c.out})
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // as in printf
}

// printValue prints a value for a person or a shell: a string without its quotes.
func (c *cli) printValue(value json.RawMessage) {
	var text string
	if !c.json && bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil {
		c.printf("%s\n", strings.TrimSuffix(text, "\n"))
		return
	}
	c.printJSON(value)
}

func (c *cli) printOutputs(outputs map[string]json.RawMessage) {
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		c.printf("output  %s = %s\n", oneLine(name), outputs[name])
	}
}

func (c *cli) printError(message string) {
	c.complain(c.paintErr.in(red, "Error:"), message)
}

func (c *cli) printWarning(message string) {
	c.complain(c.paintErr.in(yellow, "Warning:"), message)
}

func (c *cli) printWarnings(messages []string) {
	for _, message := range messages {
		c.printWarning(message)
	}
}

func (c *cli) complain(label, message string) {
	_ = c.out.Flush() // keeps the two streams in order on a terminal
	fmt.Fprintln(stderr, label, message)
}

func (c *cli) printDiagnostics(diagnostics []converge.Diagnostic) {
	for _, d := range diagnostics {
		c.printDiagnostic(d, "")
	}
}

func (c *cli) printDiagnostic(d converge.Diagnostic, note string) {
	if d.Severity == "error" {
		c.printError(diagnosticText(d, note))
	} else {
		c.printWarning(diagnosticText(d, note))
	}
}

func diagnosticText(d converge.Diagnostic, note string) string {
	lines := []string{d.Summary}
	switch {
	case d.Line > 0:
		lines = append(lines, fmt.Sprintf("  on %s line %d:", d.File, d.Line))
	case d.File != "":
		lines = append(lines, "  in "+d.File)
	}
	if d.Source != "" {
		lines = append(lines, fmt.Sprintf("  %d | %s", d.Line, d.Source))
	}
	lines = slices.DeleteFunc(append(lines, d.Detail, note), func(line string) bool { return line == "" })
	return strings.Join(lines, "\n") + "\n"
}

func hasErrors(diagnostics []converge.Diagnostic) bool {
	return slices.ContainsFunc(diagnostics, func(d converge.Diagnostic) bool { return d.Severity == "error" })
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
