package scripted

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/rawtext"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A value is JSON in its one spelling, so that equal values are equal text. "" is unset.
type value string

const unset value = ""

// values are by the name of the attribute.
type values map[string]value

// driftField is what a script prints, beside the attributes, to say what else is wrong with a thing.
const driftField = "drift"

// hashOf is the key of what was printed for a hashed attribute, which thus counts as not printed.
func hashOf(a *step.Attribute) string { return "#" + a.Name }

func encode[T string | bool | []string | map[string]string](plain T) value {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(plain) // these types always encode
	return value(strings.TrimSuffix(text.String(), "\n"))
}

func decode[T string | []string | map[string]string](v value) (plain T) {
	_ = json.Unmarshal([]byte(v), &plain) // what is unset gives the zero value
	return plain
}

func numberValue(number *big.Float) value {
	rounded, _ := number.Float64()
	switch {
	case rounded == 0:
		return "0"
	case number.IsInt():
		return value(number.Text('f', 0))
	}
	return value(strconv.FormatFloat(rounded, 'f', -1, 64))
}

// valueOf takes a value as the front end converted it. What is unknown is unset.
func valueOf(declared cty.Value) value {
	declared, _ = declared.UnmarkDeep()
	switch t := declared.Type(); {
	case declared.IsNull() || !declared.IsWhollyKnown():
		return unset
	case t == cty.Bool:
		return encode(declared.True())
	case t == cty.Number:
		return numberValue(declared.AsBigFloat())
	case t == cty.String:
		return encode(rawString(declared))
	case t.IsMapType() || t.IsObjectType():
		entries := map[string]string{}
		for key, entry := range declared.Elements() {
			entries[rawString(key)] = rawString(entry)
		}
		return encode(entries)
	}
	items := []string{}
	for _, item := range declared.Elements() {
		items = append(items, rawString(item))
	}
	return encode(items)
}

func rawString(text cty.Value) string { return rawtext.Unescape(text.AsString()) }

// text returns the value as its variable holds it.
func (v value) text() string {
	switch {
	case strings.HasPrefix(string(v), `"`):
		return decode[string](v)
	case strings.HasPrefix(string(v), "["):
		return strings.Join(decode[[]string](v), "\n")
	}
	return string(v)
}

// comparable returns v without the differences that do not count for an attribute.
func (v value) comparable(a *step.Attribute) value {
	switch {
	case v == `""` || v == "[]" || v == "{}":
		return unset
	case a.Type == step.SetType && v != unset:
		return encode(slices.Compact(slices.Sorted(slices.Values(decode[[]string](v)))))
	}
	return v
}

// brief returns the value for a report.
func (v value) brief() string {
	if text := v.text(); strings.HasPrefix(string(v), `"`) && !strings.ContainsAny(text, "\r\n") {
		return text
	}
	return string(v)
}

// parseValue reads JSON that a script printed. Like the front end, it takes a number
// or a bool in quotes, and either of them for a string.
func parseValue(a *step.Attribute, printed json.RawMessage) (value, error) {
	if text := string(printed); text == "null" || text == `""` && a.Type != step.StringType {
		return unset, nil
	}
	wrongType := errors.New("it is not a " + a.Type)
	switch {
	case isList(a):
		var items []scalar
		if json.Unmarshal(printed, &items) != nil {
			return unset, errors.New("it is not a list of strings")
		}
		texts := make([]string, len(items))
		for i, item := range items {
			texts[i] = string(item)
		}
		return encode(texts), nil
	case a.Type == step.MapType:
		var entries map[string]scalar
		if json.Unmarshal(printed, &entries) != nil {
			return unset, errors.New("it is not a map of strings")
		}
		texts := make(map[string]string, len(entries))
		for key, entry := range entries {
			texts[key] = string(entry)
		}
		return encode(texts), nil
	}
	var text scalar
	switch err := json.Unmarshal(printed, &text); {
	case err != nil:
		return unset, wrongType
	case a.Type == step.StringType:
		return encode(string(text)), nil
	case a.Type == step.BoolType && (text == "true" || text == "false"):
		return value(text), nil
	case a.Type == step.NumberType:
		return parseNumber(string(text), wrongType)
	}
	return unset, wrongType
}

func parseNumber(text string, invalid error) (value, error) {
	// ParseFloat keeps out an exponent whose digits would take hours to write.
	if _, err := strconv.ParseFloat(text, 64); err != nil {
		return unset, invalid
	}
	number, err := cty.ParseNumberVal(text)
	if err != nil || number.AsBigFloat().IsInf() {
		return unset, invalid
	}
	return numberValue(number.AsBigFloat()), nil
}

// A scalar is a string, or a number or a bool as it was printed.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		return json.Unmarshal(data, (*string)(s))
	case '[', '{', 'n':
		return errors.New("it is no single value")
	}
	*s = scalar(data)
	return nil
}
