package syntax

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

// parseJSON reads HCL's JSON syntax. HCL's own reader needs a schema before it
// yields a block, and parses every string again at each use.
func parseJSON(name string, text []byte) (*File, hcl.Diagnostics) {
	start := Pos{File: name, Line: 1}
	if err := input.CheckJSON(name, text); err != nil {
		return nil, start.FromError(err)
	}
	if !json.Valid(text) {
		return nil, jsonError(name, text)
	}
	r := jsonReader{decoder: json.NewDecoder(bytes.NewReader(text)), lines: newLineCounter(name, text)}
	r.decoder.UseNumber()
	root, err := r.value(false)
	if err != nil {
		return nil, start.FromError(err)
	}
	if root.shape == list {
		root = joinObjects(root)
	}
	if root.shape != table {
		return nil, start.Error("a JSON config must be an object", `Write {"resource": {"KIND": {"NAME": {...}}}}.`)
	}
	tree := treeReader{file: &File{Block: Block{Pos: start}}, json: true, diags: r.diags}
	return tree.read(root)
}

// joinObjects makes one object of a list of them.
func joinObjects(objects *node) *node {
	joined := &node{shape: table}
	for _, object := range objects.children {
		if object.shape != table {
			return objects
		}
		joined.children = append(joined.children, object.children...)
	}
	return joined
}

func jsonError(name string, text []byte) hcl.Diagnostics {
	at := Pos{File: name, Line: 1}
	err := json.Unmarshal(text, new(json.RawMessage))
	typed, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return at.FromError(err)
	}
	offset := max(int(typed.Offset)-1, 0)
	at.Line = input.LineAt(text, offset)
	advice := ""
	switch before := bytes.TrimSpace(text[:offset]); {
	case strings.Contains(typed.Error(), "in string"):
		advice = `In a string, write a newline as \n and a backslash as \\.`
	case offset < len(text) && (text[offset] == '/' || text[offset] == '#'):
		advice = `JSON has no comments; a "//" key is ignored.`
	case bytes.HasSuffix(before, []byte(",")):
		advice = "A comma may not follow the last item, and names go in double quotes."
	}
	return at.Error("invalid JSON", strings.TrimSpace(typed.Error()+". "+cmp.Or(hintFor(text, at.Line, nil), advice)))
}

type jsonReader struct {
	decoder *json.Decoder
	lines   lineCounter
	diags   hcl.Diagnostics
}

// next returns a token and where it starts.
func (r *jsonReader) next() (json.Token, Pos, error) {
	rest := bytes.TrimLeft(r.lines.text[r.decoder.InputOffset():], " \t\r\n,:")
	token, err := r.decoder.Token()
	return token, r.lines.at(len(r.lines.text) - len(rest)), err
}

// value reads the next value. An ignored one holds no expressions.
func (r *jsonReader) value(ignored bool) (*node, error) {
	token, at, err := r.next()
	if err != nil {
		return nil, err
	}
	n := &node{Attribute: Attribute{Pos: at, EndLine: at.Line, Value: cty.NullVal(cty.DynamicPseudoType)}}
	switch token := token.(type) {
	case json.Delim:
		if n.shape = list; token == '{' {
			n.shape = table
		}
		err = r.children(n, ignored)
	case string:
		if diags := n.setJSONString(token); !ignored {
			r.diags = append(r.diags, diags...)
		}
	case json.Number:
		r.diags = append(r.diags, n.setNumber(token.String())...)
	case bool:
		n.Value = cty.BoolVal(token)
	}
	return n, err
}

func (r *jsonReader) children(parent *node, ignored bool) error {
	for r.decoder.More() {
		var key string
		if parent.shape == table {
			token, _, err := r.next()
			if err != nil {
				return err
			}
			key, _ = token.(string)
		}
		child, err := r.value(ignored || key == "//")
		if err != nil {
			return err
		}
		child.Name = key
		parent.children = append(parent.children, child)
	}
	_, _, err := r.next()
	return err
}
