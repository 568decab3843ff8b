package syntax

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/hashicorp/hcl/v2"
	gotoml "github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

// parseTOML needs two parsers. BurntSushi validates the file, duplicate keys
// included, but tells neither lines nor spellings; go-toml's tells both.
func parseTOML(name string, text []byte) (*File, hcl.Diagnostics) {
	if err := input.CheckTOML(name, text); err != nil {
		return nil, Pos{File: name}.FromError(err)
	}
	r := tomlReader{lines: newLineCounter(name, text), keys: map[string]string{}}
	root, readErr := r.read(text)
	if invalid := validateTOML(text, len(r.keys), readErr); invalid != nil || readErr != nil {
		return nil, r.syntaxError(text, invalid, readErr)
	}
	tree := treeReader{file: &File{Block: Block{Pos: root.Pos}, FoldCase: true}, diags: r.diags}
	return tree.read(root)
}

// validateTOML spares most valid files BurntSushi, which would double the time of a compile.
// go-toml's decoder is faster, but takes quadratic time in the keys of one table.
func validateTOML(text []byte, distinctKeys int, readErr error) error {
	const fewKeys = 500
	if readErr == nil && distinctKeys <= fewKeys && gotoml.Unmarshal(text, new(map[string]any)) == nil {
		return nil
	}
	return toml.Unmarshal(text, new(toml.Primitive))
}

type tomlReader struct {
	parser unstable.Parser
	lines  lineCounter
	diags  hcl.Diagnostics
	// keys holds each key once, since a file repeats a few of them many times.
	keys map[string]string
}

func (r *tomlReader) read(text []byte) (*node, error) {
	root := &node{Attribute: Attribute{Pos: r.lines.at(0)}, shape: table}
	current := root
	for r.parser.Reset(text); r.parser.NextExpression(); {
		switch expr := r.parser.Expression(); expr.Kind {
		case unstable.KeyValue:
			r.keyValue(current, expr)
		case unstable.Table:
			parent, key, at := r.descend(root, expr)
			current = parent.reopen(key, at, table)
		case unstable.ArrayTable:
			parent, key, at := r.descend(root, expr)
			tables := parent.reopen(key, at, list)
			current = &node{Attribute: Attribute{Pos: at}, shape: table}
			tables.children = append(tables.children, current)
		default:
		}
	}
	return root, r.parser.Error()
}

func (r *tomlReader) key(spelled []byte) string {
	key, ok := r.keys[string(spelled)]
	if !ok {
		key = string(spelled)
		r.keys[key] = key
	}
	return key
}

// descend follows a dotted key up to its last part, which it returns.
func (r *tomlReader) descend(parent *node, expr *unstable.Node) (*node, string, Pos) {
	for parts := expr.Key(); parts.Next(); {
		key, at := r.key(parts.Node().Data), r.lines.at(int(parts.Node().Raw.Offset))
		if parts.IsLast() {
			return parent, key, at
		}
		if parent = parent.reopen(key, at, table); parent.shape == list && len(parent.children) > 0 {
			parent = parent.children[len(parent.children)-1]
		}
	}
	return parent, "", parent.Pos
}

func (n *node) reopen(key string, at Pos, shape shape) *node {
	if child, ok := n.tables[key]; ok {
		return child
	}
	if n.tables == nil {
		n.tables = map[string]*node{}
	}
	child := &node{Attribute: Attribute{Pos: at, Name: key}, shape: shape}
	n.tables[key] = child
	n.children = append(n.children, child)
	return child
}

func (r *tomlReader) keyValue(parent *node, expr *unstable.Node) {
	parent, key, at := r.descend(parent, expr)
	parent.children = append(parent.children, r.value(key, expr.Value(), at))
}

func (r *tomlReader) value(key string, value *unstable.Node, at Pos) *node {
	n := &node{Attribute: Attribute{Pos: at, EndLine: at.Line, Name: key}}
	switch value.Kind {
	case unstable.Array:
		n.shape = list
		for items := value.Children(); items.Next(); {
			n.children = append(n.children, r.value("", items.Node(), r.lines.at(int(items.Node().Raw.Offset))))
		}
	case unstable.InlineTable:
		n.shape = table
		for items := value.Children(); items.Next(); {
			r.keyValue(n, items.Node())
		}
	case unstable.String:
		raw := r.parser.Raw(value.Raw)
		n.EndLine += bytes.Count(raw, []byte("\n"))
		r.diags = append(r.diags, n.setTOMLString(value.Data, raw)...)
	case unstable.Bool:
		n.Value = cty.BoolVal(string(value.Data) == "true")
	case unstable.Integer, unstable.Float:
		r.diags = append(r.diags, n.setNumber(strings.ReplaceAll(string(value.Data), "_", ""))...)
	default:
		n.Value = cty.StringVal(string(value.Data)) // a date or time, as written
	}
	return n
}

// syntaxError words the error as BurntSushi does, and takes the line from go-toml if
// it saw an error too.
func (r *tomlReader) syntaxError(text []byte, invalid, readErr error) hcl.Diagnostics {
	at, cause := Pos{File: r.lines.last.File, Line: 1}, fmt.Sprint(errors.Join(invalid, readErr))
	if typed, ok := errors.AsType[*unstable.ParserError](readErr); ok {
		at.Line, cause = input.LineAt(text, int(r.parser.Range(typed.Highlight).Offset)), typed.Message
	}
	if typed, ok := errors.AsType[toml.ParseError](invalid); ok {
		offset := typed.Position.Start
		if strings.Contains(typed.Message, "control characters") {
			offset++ // it points at the character before
		}
		if line := input.LineAt(text, offset); readErr == nil || line <= at.Line {
			at.Line, cause = line, typed.Message
		}
	}
	advice := cmp.Or(hintFor(text, at.Line, tomlHints), tomlAdvice(cause))
	return at.Error("invalid TOML", strings.TrimSpace(strings.TrimSuffix(cause, ".")+". "+advice))
}

func tomlAdvice(cause string) string {
	switch {
	case strings.Contains(cause, "leading zero"):
		return `Write a mode as 644, "0644" or 0o644.`
	case strings.Contains(cause, "escape"):
		return "Double the backslash, or put the string in single quotes."
	case strings.Contains(cause, "cannot contain newlines"):
		return `Close the quote, or put text of several lines between """ and """.`
	case strings.Contains(cause, "expected value"):
		return "Put text in quotes, and an expression in '${{ ... }}'."
	case strings.Contains(cause, "already been defined"):
		return "Remove one, or start a new step with [[KIND]]."
	}
	return ""
}
