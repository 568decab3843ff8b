package setting

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

type jsonDocument struct{ tree }

// parseJSON takes comments, as many programs do. A comma after a last member is taken
// only in a file that is no plain JSON anyway.
func parseJSON(text string, isJSONC bool) (jsonDocument, error) {
	if strings.TrimSpace(text) == "" {
		return jsonDocument{tree{text, &node{kind: literal, text: "null"}}}, nil
	}
	root, err := parseJSONValue(text)
	if err != nil {
		return jsonDocument{}, err
	}
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok && !isJSONC {
		if plain, _ := hujson.Standardize([]byte(text)); bytes.Count(plain, []byte("/")) == strings.Count(text, "/") {
			return jsonDocument{}, fmt.Errorf("line %d: no comma may follow the last member", input.LineAt([]byte(text), int(fault.Offset)-1))
		}
	}
	return jsonDocument{tree{text, root}}, nil
}

func parseJSONValue(text string) (*node, error) {
	data := []byte(text + "\n") // a last comment needs its end
	if fault, ok := errors.AsType[*input.Error](input.CheckJSON("", data)); ok {
		return nil, fmt.Errorf("line %d: %s", fault.Line, fault.Cause)
	}
	parsed, err := hujson.Parse(data)
	if err != nil {
		// What follows those words is the file's own text, which may be a secret.
		cause, _, quotes := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), "invalid literal")
		if quotes {
			cause += "invalid literal"
		}
		return nil, errors.New(cause)
	}
	return jsonNode(parsed), nil
}

func jsonNode(v hujson.Value) *node {
	n := &node{start: v.StartOffset, end: v.EndOffset}
	switch v := v.Value.(type) {
	case *hujson.Object:
		n.kind = mapping
		for _, m := range v.Members {
			colon := m.Name.EndOffset + len(m.Name.AfterExtra)
			n.members = append(n.members, member{
				name: m.Name.Value.(hujson.Literal).String(), value: jsonNode(m.Value),
				start: m.Name.StartOffset, nameEnd: m.Name.EndOffset, head: colon + 1,
			})
		}
	case *hujson.Array:
		n.kind = list
		for i, item := range v.Elements {
			n.members = append(n.members, member{name: strconv.Itoa(i), value: jsonNode(item), start: item.StartOffset, nameEnd: item.StartOffset, head: item.StartOffset})
		}
	case hujson.Literal:
		if n.text = v.String(); v.Kind() != '"' {
			n.kind = literal
		}
	}
	return n
}

func quoteJSON(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}

func (d jsonDocument) style() flowStyle {
	style := flowStyle{quote: quoteJSON, colon: ": ", comma: ", "}
	if len(d.root.members) == 0 || strings.Contains(d.text[d.root.start:d.root.end], "\n") {
		style.indent, style.newline = d.indentUnit(), newline(d.text, 0)
	} else if first := d.root.members[0]; d.root.kind == mapping && first.head == first.value.start {
		style.colon, style.comma = ":", ","
	}
	return style
}

func (d jsonDocument) put(k key, v value) (string, error) {
	r, err := d.editable(k)
	switch {
	case err != nil:
		return "", err
	case d.root.end == 0:
		return d.style().render(v.nested(r.missing), "") + newline(d.text, 0), nil
	}
	return d.putInFlow(r, v, d.style()), nil
}

func (d jsonDocument) remove(k key, missing entry) (string, error) {
	r, err := d.removable(k, missing)
	if err != nil {
		return "", err
	}
	return d.removeFromFlow(r, missing), nil
}
