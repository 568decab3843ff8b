package tree

import (
	"encoding/json"
	"math"

	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// AppendJSON appends v, in its own order and with every secret hidden.
func (v *Value) AppendJSON(out []byte) []byte {
	switch {
	case v.Secret || !v.Known():
		return appendString(out, secret.Placeholder)
	case v.Kind == Null:
		return append(out, "null"...)
	case v.Kind == Bool, v.Kind == Int, v.Kind == Float && math.Abs(v.Float()) <= math.MaxFloat64:
		return append(out, v.Text...)
	case v.Kind != List && v.Kind != Hash:
		return appendString(out, v.Text)
	}
	brackets := "[]"
	if v.Kind == Hash {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, item := range v.Items {
		if i > 0 {
			out = append(out, ',')
		}
		if v.Kind == Hash {
			out = append(appendString(out, v.Keys[i].Text), ':')
		}
		out = item.AppendJSON(out)
	}
	return append(out, brackets[1])
}

func appendString(out []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // cannot fail for a string
	return append(out, quoted...)
}
