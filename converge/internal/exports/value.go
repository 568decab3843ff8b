package exports

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/rawtext"
)

const (
	format = 1
	// MaxValueBytes limits one value, as JSON.
	MaxValueBytes = 16 << 10
	// MaxObjectBytes leaves room for what stands around a value.
	MaxObjectBytes = MaxValueBytes + 256
	maxDepth       = 16
	maxNumberBytes = 200
)

// Values has the JSON that each host exports under one name. Only for a compile that is
// offline, an empty text stands for a value that is not known, and nil for hosts that are not.
type Values map[string]string

// Digest tells whether a compile would get the same again. asker is the host that it is for.
func (v Values) Digest(asker string) string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %t", asker, v == nil)
	for _, host := range slices.Sorted(maps.Keys(v)) {
		fmt.Fprintf(digest, " %q %q", host, v[host])
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// differing returns the hosts that have another value in other, or that only one of the two has.
func (v Values) differing(other Values) (hosts []string) {
	for host, value := range v {
		if other[host] != value {
			hosts = append(hosts, host)
		}
	}
	for host := range other {
		if v[host] == "" {
			hosts = append(hosts, host)
		}
	}
	slices.Sort(hosts)
	return hosts
}

// ofCommonShape leaves out the values whose type is not that of more than half of them, if there is such a type.
func (v Values) ofCommonShape() Values {
	byShape := map[string]Values{}
	for host, text := range v {
		value, _ := Decode(text) // it was checked when it was read
		shape := shapeOf(value)
		if byShape[shape] == nil {
			byShape[shape] = Values{}
		}
		byShape[shape][host] = text
	}
	for _, alike := range byShape {
		if 2*len(alike) > len(v) {
			return alike
		}
	}
	return v
}

// shapeOf is the same for lists of any length.
func shapeOf(value cty.Value) string {
	switch value, _ = value.Unmark(); {
	case value.IsNull():
		return ""
	case value.Type().IsObjectType():
		shapes := map[string]string{}
		for name, field := range value.AsValueMap() {
			shapes[name] = shapeOf(field)
		}
		return fmt.Sprintf("%q", shapes)
	}
	return value.Type().FriendlyName()
}

// set takes the host out if value is empty.
func (v Values) set(host, value string) {
	if v[host] = value; value == "" {
		delete(v, host)
	}
}

// Decode reads a value, which may come from anyone. Text in it is never anything but text.
func Decode(text string) (cty.Value, error) {
	if len(text) > MaxValueBytes {
		return cty.NilVal, fmt.Errorf("it takes %d bytes as JSON, and the limit is %d", len(text), MaxValueBytes)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var decoded any
	if err := decoder.Decode(&decoded); err != nil {
		return cty.NilVal, errors.New("it is not JSON")
	}
	return toValue(decoded, 0)
}

func toValue(decoded any, depth int) (value cty.Value, err error) {
	if depth > maxDepth {
		return cty.NilVal, fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	switch decoded := decoded.(type) {
	case string:
		return cty.StringVal(rawtext.Escape(decoded)), nil
	case bool:
		return cty.BoolVal(decoded), nil
	case json.Number:
		return toNumber(string(decoded))
	case []any:
		items := make([]cty.Value, len(decoded))
		for i, item := range decoded {
			if items[i], err = toValue(item, depth+1); err != nil {
				return cty.NilVal, err
			}
		}
		return cty.TupleVal(items), nil
	case map[string]any:
		fields := make(map[string]cty.Value, len(decoded))
		for name, field := range decoded {
			if fields[rawtext.Escape(name)], err = toValue(field, depth+1); err != nil {
				return cty.NilVal, err
			}
		}
		return cty.ObjectVal(fields), nil
	}
	// In an attribute of the reader's, it would pass for one that is not set.
	return cty.NilVal, errors.New("it is null, or holds a null")
}

// toNumber keeps the spelling of 8.0. A few letters with an exponent would take minutes to print.
func toNumber(written string) (cty.Value, error) {
	if len(written) > maxNumberBytes || strings.ContainsAny(written, "eE") {
		return cty.NilVal, fmt.Errorf("it has a number with an exponent, or with over %d digits", maxNumberBytes)
	}
	number, err := cty.ParseNumberVal(written)
	if err != nil {
		return cty.NilVal, err
	}
	if text := number.AsBigFloat().Text('f', -1); text != written {
		number = doubt.Mark(number, &doubt.Doubt{Kind: doubt.Number, Written: written, Puppet: written, Text: text})
	}
	return number, nil
}

// Object returns what the bucket holds for a value, or with none for a withdrawal.
func Object(value string) []byte {
	if value == "" {
		return fmt.Appendf(nil, `{"format":%d,"withdrawn":true}`+"\n", format)
	}
	return fmt.Appendf(nil, `{"format":%d,"value":%s}`+"\n", format, value)
}

// parseObject is the inverse of Object. Its errors quote nothing of the data.
func parseObject(data []byte) (value string, err error) {
	var object struct {
		Format    int             `json:"format"`
		Value     json.RawMessage `json:"value"`
		Withdrawn bool            `json:"withdrawn"`
	}
	switch {
	case len(data) > MaxObjectBytes:
		return "", errTooLarge
	case json.Unmarshal(data, &object) != nil || object.Format < 1 || object.Withdrawn == (object.Value != nil):
		return "", errors.New("it is damaged")
	case object.Format > format:
		return "", errors.New("it is from a newer hpt-agent")
	case object.Withdrawn:
		return "", nil
	}
	// The state is JSON too, and must give back the very text.
	value = strings.ToValidUTF8(string(object.Value), "\uFFFD")
	_, err = Decode(value)
	return value, err
}

var errTooLarge = fmt.Errorf("it is larger than %d bytes", MaxValueBytes)
