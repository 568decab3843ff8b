package tree

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/rawtext"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// Cty returns v as objects, tuples and primitives, with secrets and doubts marked.
// Strings are escaped by rawtext, since cty would rewrite them to NFC.
func (v *Value) Cty() (cty.Value, error) {
	out, err := v.unmarked()
	if err != nil {
		return out, err
	}
	if out = doubt.Mark(out, v.Doubt, v.scalarDoubt(out)); v.Secret {
		out = secret.Mark(out)
	}
	return out, nil
}

// scalarDoubt returns the doubt about a null, or about a number or boolean that
// cty would print otherwise than it is written.
func (v *Value) scalarDoubt(converted cty.Value) *doubt.Doubt {
	switch {
	case v.File == nil:
	case v.Kind == Null:
		return v.locate(doubt.Doubt{Kind: doubt.Null, Written: v.Written})
	case v.Kind == Bool && v.Written != "":
		return v.spellingDoubt(v.Text)
	case v.Kind == Float || v.Kind == Int && v.Written != "":
		if text := converted.AsBigFloat().Text('f', -1); text != cmp.Or(v.Written, v.Text) {
			return v.spellingDoubt(text)
		}
	}
	return nil
}

func (v *Value) unmarked() (cty.Value, error) {
	switch v.Kind {
	case Null:
		return cty.NullVal(cty.DynamicPseudoType), nil
	case Bool:
		return cty.BoolVal(v.Text == "true"), nil
	case Int, Float:
		return v.number()
	case String, Symbol:
		if !utf8.ValidString(v.Text) {
			return cty.NilVal, v.Errorf("the value is binary, not UTF-8 text; store its base64 text instead")
		}
		return cty.StringVal(rawtext.Escape(v.Text)), nil
	case List, Hash:
		return v.container()
	case UnknownString:
		return cty.UnknownVal(cty.String), nil
	default:
		return cty.DynamicVal, nil
	}
}

func (v *Value) number() (cty.Value, error) {
	if n, err := strconv.ParseInt(v.Text, 10, 64); err == nil {
		return cty.NumberIntVal(n), nil
	}
	if f := v.Float(); v.Kind == Float && (math.IsNaN(f) || math.IsInf(f, 0)) {
		return cty.NilVal, v.Errorf("the value is not a finite number; quote it if it is text")
	}
	return cty.ParseNumberVal(v.Text)
}

func (v *Value) container() (cty.Value, error) {
	items := make([]cty.Value, len(v.Items))
	for i, item := range v.Items {
		var err error
		if items[i], err = item.Cty(); err != nil {
			return cty.NilVal, err
		}
	}
	if v.Kind == List {
		return cty.TupleVal(items), nil
	}
	attributes := make(map[string]cty.Value, len(items))
	for i, key := range v.Keys {
		if !key.Known() {
			return cty.DynamicVal, nil
		}
		// 1 and "1" are two keys in YAML, but one here.
		if _, twice := attributes[rawtext.Escape(key.Text)]; twice {
			first := slices.IndexFunc(v.Keys, func(other *Value) bool { return other.Text == key.Text })
			items[i] = doubt.Mark(items[i], repeated(v.Keys[first], v.Items[first], key, v.Items[i]))
		}
		attributes[rawtext.Escape(key.Text)] = items[i]
	}
	return cty.ObjectVal(attributes), nil
}

// FromCty returns v with the keys of each hash in sorted order.
func FromCty(v cty.Value) *Value {
	v, doubts := doubt.Split(v)
	out := &Value{Secret: secret.On(v)}
	v, _ = v.Unmark()
	switch {
	case v.IsNull():
	case !v.IsKnown():
		out.Kind = Unknown
	case v.Type() == cty.String:
		out.Kind, out.Text = String, rawtext.Unescape(v.AsString())
	case v.Type() == cty.Bool:
		out.Kind, out.Text = Bool, strconv.FormatBool(v.True())
	case v.Type() == cty.Number && v.AsBigFloat().IsInt():
		out.Kind, out.Text = Int, v.AsBigFloat().Text('f', 0)
	case v.Type() == cty.Number:
		f, _ := v.AsBigFloat().Float64()
		out.Kind, out.Text = Float, floatText(f)
	case v.Type().IsObjectType() || v.Type().IsMapType():
		out.Kind = Hash
		for key, item := range v.Elements() {
			out.Set(Text(rawtext.Unescape(key.AsString())), FromCty(item))
		}
	case v.CanIterateElements():
		out.Kind = List
		for _, item := range v.Elements() {
			out.Items = append(out.Items, FromCty(item))
		}
	}
	for _, d := range doubts {
		switch d.Kind {
		case doubt.Misread:
			out.Doubt = d
		case doubt.Null, doubt.JSON:
		case doubt.Number, doubt.Bool:
			out.Place, out.Text = Place{&File{Name: d.File}, d.Line}, d.Puppet
			if out.SetWritten(d.Written); strings.Contains(d.Puppet, ".") {
				out.Kind = Float
			}
		}
	}
	return out
}
