// Package syntax reads TOML, HCL and JSON into one form: blocks and attributes,
// in written order, with HCL expressions as their values. It knows no kind of
// step and evaluates nothing.
package syntax

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

// MaxSteps limits the steps of one host.
const MaxSteps = 100_000

// A Pos is a place in a file. Offset only tells apart, and orders, the places
// on one line.
type Pos struct {
	File   string
	Line   int
	Offset int
}

// At returns the start of r.
func At(r hcl.Range) Pos { return Pos{r.Filename, r.Start.Line, r.Start.Byte} }

// String returns FILE:LINE.
func (p Pos) String() string { return p.File + ":" + strconv.Itoa(p.Line) }

// Range returns the empty range at p.
func (p Pos) Range() hcl.Range {
	start := hcl.Pos{Line: p.Line, Column: 1, Byte: p.Offset}
	return hcl.Range{Filename: p.File, Start: start, End: start}
}

// Error returns one error at p. The summary is the cause, and the detail the way out.
func (p Pos) Error(summary, detail string) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: summary, Detail: detail, Subject: p.Range().Ptr()}}
}

// Warning is Error for a warning.
func (p Pos) Warning(summary, detail string) hcl.Diagnostics {
	diags := p.Error(summary, detail)
	diags[0].Severity = hcl.DiagWarning
	return diags
}

// A Block is a declaration, or a whole file. A step is a "resource", whose
// labels are its kind and, unless its attributes name it, its name.
type Block struct {
	Pos
	Type       string
	Labels     []string
	Attributes []*Attribute
	// Blocks are those nested in HCL. TOML and JSON cannot tell a nested block
	// from an object, so there it is among the attributes.
	Blocks []*Block
}

// An Attribute has an Expr, or else it is a literal and has a Value.
type Attribute struct {
	Pos
	EndLine int
	Name    string
	Value   cty.Value
	Expr    hclsyntax.Expression
	// Spelling is how a literal number was written, where the value cannot tell.
	Spelling string
	// Parts is set for a table, or a list of tables, that is written out.
	Parts *Parts
}

// A File is a parsed config.
type File struct {
	Block
	// FoldCase says that attribute names match without regard to case.
	FoldCase bool
}

// Parse reads text, as input.Read returns it, in the syntax of the extension
// ext. The file is nil if it could not be read at all.
func Parse(name, ext string, text []byte) (*File, hcl.Diagnostics) {
	var parse func(string, []byte) (*File, hcl.Diagnostics)
	switch strings.ToLower(ext) {
	case ".toml":
		parse = parseTOML
	case ".hcl", ".tf":
		parse = parseHCL
	case ".json":
		parse = parseJSON
	default:
		return nil, Pos{File: name}.Error("cannot tell the syntax of "+path.Base(name), "End its name in .toml, .hcl, .tf or .json.")
	}
	// HCL would take it for part of a comment or heredoc, and with it the next line.
	if at := bytes.IndexByte(text, '\r'); at >= 0 {
		return nil, Pos{File: name, Line: input.LineAt(text, at)}.Error("the file has mixed line ends: a carriage return stands alone",
			`Save it with LF or CRLF throughout. In a string, write \r.`)
	}
	// Parsing this many steps would take longer than a refusal may.
	if countHeaders(text) > MaxSteps {
		return nil, TooManySteps(Pos{File: name, Line: 1})
	}
	return parse(name, text)
}

// countHeaders counts the lines that look like the start of a step.
func countHeaders(text []byte) int {
	count := 0
	for line := range bytes.Lines(text) {
		if line = bytes.TrimLeft(line, " \t"); bytes.HasPrefix(line, []byte("[[")) || bytes.HasPrefix(line, []byte("resource ")) {
			count++
		}
	}
	return count
}

// TooManySteps is the refusal of more than MaxSteps.
func TooManySteps(at Pos) hcl.Diagnostics {
	return at.Error("there are more steps than the limit of 100,000", "Declare fewer: a directory step with src mirrors a whole tree.")
}

// FromError places err at the line that it names, if it is an *input.Error,
// and else at p.
func (p Pos) FromError(err error) hcl.Diagnostics {
	if typed, ok := errors.AsType[*input.Error](err); ok {
		return Pos{File: typed.File, Line: typed.Line}.Error(typed.Cause, "")
	}
	return p.Error(err.Error(), "")
}

// within places the error that a depth check found in a string that starts at p.
func (p Pos) within(err error) hcl.Diagnostics {
	diags := p.FromError(err)
	diags[0].Subject = p.Range().Ptr()
	return diags
}

// labelNames returns what the labels of a top-level block stand for.
func labelNames(blockType string) (names []string, known bool) {
	switch blockType {
	case "locals", "terraform":
		return nil, true
	case "variable", "output", "export", "module", "provider", "bucket", "git", "kind":
		return []string{"NAME"}, true
	case "substrate":
		return []string{"TYPE"}, true
	case "resource", "data":
		return []string{"KIND", "NAME"}, true
	}
	return nil, false
}

func setTwice(name string, first, second Pos) hcl.Diagnostics {
	return second.Error(fmt.Sprintf("%q is set twice", name), fmt.Sprintf("It is also set on line %d. Remove one.", first.Line))
}
