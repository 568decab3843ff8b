package decode

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// JSON reads one JSON value. Of two equal keys the last wins.
func JSON(file *tree.File, text []byte) (*tree.Value, error) {
	if err := input.CheckJSON(file.Name, text); err != nil {
		return nil, err
	}
	// Only a whole parse gives an error's true offset.
	var syntax *json.SyntaxError
	if err := json.Unmarshal(text, new(json.RawMessage)); errors.As(err, &syntax) {
		offset := max(int(syntax.Offset)-1, 0)
		at := tree.Place{File: file, Line: input.LineAt(text, offset)}
		return nil, syntaxErrorAt(at, text, "JSON", err.Error()+jsonHint(text, offset))
	}
	r := jsonReader{text: text, tokens: json.NewDecoder(bytes.NewReader(text)), at: tree.Place{File: file, Line: 1}}
	r.tokens.UseNumber()
	return r.value()
}

type jsonReader struct {
	text   []byte
	tokens *json.Decoder
	at     tree.Place
	offset int64 // up to which lines are counted
}

func (r *jsonReader) value() (*tree.Value, error) {
	token, err := r.tokens.Token()
	if err != nil {
		return nil, r.at.Errorf("invalid JSON: %v", err)
	}
	r.at.Line += bytes.Count(r.text[r.offset:r.tokens.InputOffset()], []byte("\n"))
	r.offset = r.tokens.InputOffset()
	v := &tree.Value{Place: r.at}
	switch token := token.(type) {
	case string:
		v.Kind, v.Text = tree.String, token
	case bool:
		v.Kind, v.Text = tree.Bool, strconv.FormatBool(token)
	case json.Number:
		if len(token) > maxDigits {
			return nil, r.at.Errorf("a number has more than %d digits; quote it", maxDigits)
		}
		v.Kind, v.Text = tree.Int, token.String()
		if strings.ContainsAny(v.Text, ".eE") {
			setFloat(v, v.Float())
		}
		v.SetWritten(token.String())
	case nil:
		v.SetWritten("null")
	case json.Delim:
		v.Kind = tree.List
		if token == '{' {
			v.Kind = tree.Hash
		}
		return v, r.fill(v)
	}
	return v, nil
}

func (r *jsonReader) fill(container *tree.Value) error {
	for r.tokens.More() {
		first, err := r.value()
		if err != nil {
			return err
		}
		if container.Kind == tree.List {
			container.Items = append(container.Items, first)
			continue
		}
		item, err := r.value()
		if err != nil {
			return err
		}
		container.Add(first, item)
	}
	_, err := r.tokens.Token()
	return err
}
