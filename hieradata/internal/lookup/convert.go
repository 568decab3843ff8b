package lookup

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
)

const sensitive = "Sensitive"

// conversionName returns the type that convert_to names, which may be nil, with
// no parameters: Array for Array[String].
func conversionName(conversion *tree.Value) string {
	if conversion == nil {
		return ""
	}
	if len(conversion.Items) > 0 {
		conversion = conversion.Items[0]
	}
	name, _, _ := strings.Cut(conversion.Text, "[")
	return strings.TrimSpace(name)
}

// convert applies convert_to: a type, or a list of a type and its arguments.
func (s *search) convert(v, conversion *tree.Value) (*tree.Value, error) {
	if conversion == nil || conversion.Kind == tree.Null {
		return v, nil
	}
	name := conversionName(conversion)
	var argument string
	if len(conversion.Items) > 1 {
		argument = conversion.Items[1].Text
	}
	var out *tree.Value
	switch {
	case name == sensitive:
		s.reportSecrets(v)
		return v.AsSecret(), nil
	case !slices.Contains([]string{"Array", "Hash", "String", "Boolean", "Integer", "Float", "Numeric"}, name):
		return nil, conversion.Errorf("cannot convert_to %q; use Sensitive, Array, Hash, String, Boolean, Integer, Float or Numeric", name)
	case len(conversion.Items) > 2 || argument != "" && name != "Array" && name != "Integer":
		return nil, conversion.Errorf("convert_to takes an argument only in [Array, true] and [Integer, RADIX]; remove it")
	case !v.Known():
		out = &tree.Value{Kind: tree.Unknown, Text: v.Text}
	default:
		out = convertTo(name, argument, v)
	}
	if out == nil {
		return nil, v.Errorf("cannot convert %s to %s, as lookup_options asks; change the value or convert_to", v.Kind, name)
	}
	out = out.At(v.Place).WithDoubt(v.Doubt)
	out.Secret = out.Secret || v.Secret
	return out, nil
}

// convertTo returns nil if v has no such form.
func convertTo(name, argument string, v *tree.Value) *tree.Value {
	switch name {
	case "Array":
		return toList(v, argument == "true")
	case "Hash":
		return toHash(v)
	case "String":
		if v.Kind == tree.List || v.Kind == tree.Hash {
			return nil
		}
		return v.ToString()
	case "Boolean":
		return toBool(v)
	case "Integer":
		radix, _ := strconv.Atoi(argument) // none is 0, which goes by the prefix
		return toInteger(v, radix)
	case "Numeric":
		if n := toInteger(v, 0); n != nil && v.Kind != tree.Float {
			return n
		}
	}
	if n := toInteger(v, 0); n != nil && v.Kind == tree.Bool {
		v = n
	}
	if f, err := strconv.ParseFloat(v.Text, 64); err == nil && !math.IsNaN(f) && !math.IsInf(f, 0) {
		return tree.Number(f)
	}
	return nil
}

func toList(v *tree.Value, wrap bool) *tree.Value {
	var items []*tree.Value
	switch {
	case v.Kind == tree.List:
		return v
	case wrap:
		items = append(items, v)
	case v.Kind == tree.Hash:
		for i, key := range v.Keys {
			items = append(items, v.WithItems([]*tree.Value{key, v.Items[i]}))
		}
	case v.Kind == tree.String && len(v.Text) <= tree.MaxNodes:
		for _, r := range v.Text {
			items = append(items, tree.Text(string(r)))
		}
	case v.Kind == tree.Int && v.Float() >= 0 && v.Float() <= tree.MaxNodes:
		for i := range int64(v.Float()) {
			items = append(items, tree.Integer(i))
		}
	default:
		return nil
	}
	return v.WithItems(items)
}

// toHash takes a hash, a list of pairs, or a list of keys and values in turn.
func toHash(v *tree.Value) *tree.Value {
	if v.Kind == tree.Hash {
		return v
	}
	flat := v.Items
	if !slices.ContainsFunc(flat, func(pair *tree.Value) bool { return pair.Kind != tree.List || len(pair.Items) != 2 }) {
		flat = nil
		for _, pair := range v.Items {
			flat = append(flat, pair.Item(0), pair.Item(1))
		}
	}
	if v.Kind != tree.List || len(flat)%2 != 0 {
		return nil
	}
	hash := &tree.Value{Kind: tree.Hash}
	for pair := range slices.Chunk(flat, 2) {
		if pair[0].Kind == tree.List || pair[0].Kind == tree.Hash {
			return nil
		}
		hash.Set(pair[0], pair[1])
	}
	return hash
}

func toBool(v *tree.Value) *tree.Value {
	var truth bool
	switch text := strings.ToLower(v.Text); {
	case v.Kind == tree.Int || v.Kind == tree.Float:
		truth = v.Float() != 0
	case text == "true" || text == "yes" || text == "y":
		truth = true
	case text != "false" && text != "no" && text != "n":
		return nil
	}
	return &tree.Value{Kind: tree.Bool, Text: strconv.FormatBool(truth)}
}

func toInteger(v *tree.Value, radix int) *tree.Value {
	switch {
	case v.Kind == tree.Int:
		return v
	case v.Kind == tree.Bool && v.Text == "true":
		return tree.Integer(1)
	case v.Kind == tree.Bool:
		return tree.Integer(0)
	case v.Kind == tree.Float && math.Abs(v.Float()) < math.MaxInt64:
		return tree.Integer(int64(v.Float()))
	}
	if n, err := strconv.ParseInt(v.Text, radix, 64); err == nil {
		return tree.Integer(n)
	}
	return nil
}
