package decode

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// TOML reads a document. Its values know their file, but only numbers their line.
func TOML(file *tree.File, text []byte) (*tree.Value, error) {
	if err := input.CheckTOML(file.Name, text); err != nil {
		return nil, err
	}
	at := tree.Place{File: file}
	var document map[string]any
	if err := toml.Unmarshal(text, &document); err != nil {
		var syntax toml.ParseError
		if !errors.As(err, &syntax) {
			return nil, at.Errorf("invalid TOML: %v", err)
		}
		at.Line = input.LineAt(text, syntax.Position.Start)
		return nil, syntaxErrorAt(at, text, "TOML", syntax.Message)
	}
	root := fromTOML(document, at)
	setSpellings(root, "", numbersIn(text))
	return root, nil
}

// A tomlNumber identifies a number by its value and the last part of its key.
// Numbers that agree in both are assumed to have the same spelling.
type tomlNumber struct{ key, text string }

// numbersIn finds the spelling and line of numbers, which the decoder does not keep.
func numbersIn(text []byte) map[tomlNumber]*tree.Value {
	numbers := map[tomlNumber]*tree.Value{}
	var parser unstable.Parser
	line, counted := 1, 0
	var visit func(node *unstable.Node, key string)
	visit = func(node *unstable.Node, key string) {
		switch node.Kind {
		case unstable.KeyValue:
			for parts := node.Key(); parts.Next(); {
				key = string(parts.Node().Data)
			}
			visit(node.Value(), key)
		case unstable.Array, unstable.InlineTable:
			for children := node.Children(); children.Next(); {
				visit(children.Node(), key)
			}
		case unstable.Integer, unstable.Float:
			offset := int(parser.Range(node.Data).Offset)
			line, counted = line+bytes.Count(text[counted:offset], []byte("\n")), offset
			f, _ := strconv.ParseFloat(strings.ReplaceAll(string(node.Data), "_", ""), 64) // the decoder has checked it
			number := tree.Number(f)
			if n, err := strconv.ParseInt(string(node.Data), 0, 64); err == nil {
				number = tree.Integer(n)
			}
			number.SetWritten(string(node.Data)).Line = line
			if name := (tomlNumber{key, number.Text}); numbers[name] == nil || number.Written != "" {
				numbers[name] = number
			}
		default:
		}
	}
	for parser.Reset(text); parser.NextExpression(); {
		visit(parser.Expression(), "")
	}
	return numbers
}

func setSpellings(v *tree.Value, key string, numbers map[tomlNumber]*tree.Value) {
	if number := numbers[tomlNumber{key, v.Text}]; number != nil && number.Kind == v.Kind {
		v.Written, v.Line = number.Written, number.Line
	}
	for i, item := range v.Items {
		if v.Kind == tree.Hash {
			key = v.Keys[i].Text
		}
		setSpellings(item, key, numbers)
	}
}

func fromTOML(decoded any, at tree.Place) *tree.Value {
	v := &tree.Value{Place: at}
	switch decoded := decoded.(type) {
	case string:
		v.Kind, v.Text = tree.String, decoded
	case bool:
		v.Kind, v.Text = tree.Bool, strconv.FormatBool(decoded)
	case int64:
		v.Kind, v.Text = tree.Int, strconv.FormatInt(decoded, 10)
	case float64:
		setFloat(v, decoded)
	case time.Time:
		v.Kind, v.Text = tree.String, decoded.Format(timeLayout(decoded))
	case []any:
		v.Kind, v.Items = tree.List, listFromTOML(decoded, at)
	case []map[string]any:
		v.Kind, v.Items = tree.List, listFromTOML(decoded, at)
	case map[string]any:
		v.Kind = tree.Hash
		for _, key := range slices.Sorted(maps.Keys(decoded)) {
			v.Set(tree.Text(key), fromTOML(decoded[key], at))
		}
	}
	return v
}

func listFromTOML[T any](decoded []T, at tree.Place) []*tree.Value {
	items := make([]*tree.Value, len(decoded))
	for i, item := range decoded {
		items[i] = fromTOML(item, at)
	}
	return items
}

// timeLayout keeps the parts that were written, which the decoder records in the zone's name.
func timeLayout(t time.Time) string {
	switch t.Location().String() {
	case "date-local":
		return time.DateOnly
	case "time-local":
		return "15:04:05.999999999"
	case "datetime-local":
		return "2006-01-02T15:04:05.999999999"
	}
	return time.RFC3339Nano
}
