package decode

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// TOML reads a document. Its values know their file but not their line.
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
		return nil, syntaxFault(at, text, "TOML", syntax.Message)
	}
	return fromTOML(document, at), nil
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
