// Package jsonvalue writes the values of configs, facts and Hiera as JSON, with a
// placeholder for each secret.
package jsonvalue

import (
	"bytes"
	"encoding/json"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/rawtext"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// Encode writes a value. An unknown one is the text "(unknown)".
func Encode(v cty.Value) json.RawMessage {
	var out bytes.Buffer
	writeJSON(&out, v)
	return out.Bytes()
}

// String writes a text as it is.
func String(text string) json.RawMessage {
	var out bytes.Buffer
	writeString(&out, text)
	return out.Bytes()
}

func writeJSON(out *bytes.Buffer, v cty.Value) {
	v, doubts := doubt.Split(v)
	switch t := v.Type(); {
	case v.IsMarked():
		writeString(out, secret.Placeholder)
	case !v.IsKnown():
		writeString(out, "(unknown)")
	case v.IsNull():
		out.WriteString("null")
	case t == cty.String:
		writeString(out, v.AsString())
	case t == cty.Number && len(doubts) == 1 && doubts[0].Kind == doubt.Number:
		out.WriteString(doubts[0].Puppet) // 8.0 is read back as 8.0
	case t == cty.Number && v.AsBigFloat().IsInf():
		writeString(out, v.AsBigFloat().String())
	case t == cty.Number:
		out.WriteString(v.AsBigFloat().Text('f', -1))
	case t == cty.Bool && v.True():
		out.WriteString("true")
	case t == cty.Bool:
		out.WriteString("false")
	default:
		writeCollection(out, v)
	}
}

func writeCollection(out *bytes.Buffer, v cty.Value) {
	keyed, brackets := v.Type().IsObjectType() || v.Type().IsMapType(), "[]"
	if keyed {
		brackets = "{}"
	}
	out.WriteByte(brackets[0])
	separator := ""
	for key, element := range v.Elements() {
		out.WriteString(separator)
		if keyed {
			writeString(out, key.AsString())
			out.WriteByte(':')
		}
		writeJSON(out, element)
		separator = ","
	}
	out.WriteByte(brackets[1])
}

func writeString(out *bytes.Buffer, text string) {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(rawtext.Unescape(text)) // a string always encodes
	out.Truncate(out.Len() - len("\n"))
}
