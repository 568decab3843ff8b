package funcs

import (
	"errors"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// collections holds the functions that cty lacks, or defines otherwise than Terraform.
func collections() Table {
	const anything = "value"
	list := typed("list", cty.DynamicPseudoType)
	return Table{
		"alltrue":      define(cty.Bool, fold(cty.True, cty.Value.And), typed("list", cty.List(cty.Bool))),
		"anytrue":      define(cty.Bool, fold(cty.False, cty.Value.Or), typed("list", cty.List(cty.Bool))),
		"sum":          define(cty.Number, fold(cty.Zero, cty.Value.Add), typed("list", cty.List(cty.Number))),
		"coalesce":     variadic(cty.DynamicPseudoType, coalesce, new(raw(anything))),
		"contains":     define(cty.Bool, contains, list, orNull(anything)),
		"distinct":     define(cty.DynamicPseudoType, distinct, list),
		"index":        define(cty.Number, index, list, typed(anything, cty.DynamicPseudoType)),
		"length":       define(cty.Number, Length, raw(anything)),
		"lookup":       variadic(cty.DynamicPseudoType, Lookup, new(raw("default")), raw("map"), text("key")),
		"one":          define(cty.DynamicPseudoType, one, list),
		"sensitive":    define(cty.DynamicPseudoType, sensitive, raw(anything)),
		"nonsensitive": define(cty.DynamicPseudoType, nonsensitive, raw(anything)),
	}
}

// contains takes null for a value like any other, where cty's gives an unknown result.
func contains(args []cty.Value) (cty.Value, error) {
	if t := args[0].Type(); !t.IsListType() && !t.IsTupleType() && !t.IsSetType() {
		return cty.NilVal, errors.New("the first argument must be a list or a set")
	}
	found := cty.False
	for _, item := range args[0].Elements() {
		if equal := item.Equals(args[1]); !equal.IsKnown() {
			found = cty.UnknownVal(cty.Bool)
		} else if equal.True() {
			return cty.True, nil
		}
	}
	return found, nil
}

// distinct hashes, where cty's compares each item with every other.
func distinct(args []cty.Value) (cty.Value, error) {
	list, err := convert.Convert(args[0], cty.List(cty.DynamicPseudoType))
	if err != nil {
		return cty.NilVal, err
	}
	if !list.IsWhollyKnown() {
		return cty.UnknownVal(list.Type()), nil
	}
	var kept []cty.Value
	seen := cty.NewValueSet(list.Type().ElementType())
	for _, item := range list.Elements() {
		if !seen.Has(item) {
			seen.Add(item)
			kept = append(kept, item)
		}
	}
	if kept == nil {
		return list, nil
	}
	return cty.ListVal(kept), nil
}

func fold(start cty.Value, combine func(a, b cty.Value) cty.Value) implementation {
	return func(args []cty.Value) (cty.Value, error) {
		result := start
		for _, item := range args[0].Elements() {
			if item.IsNull() {
				return cty.NilVal, errors.New("the list holds null")
			}
			result = combine(result, item)
		}
		return result, nil
	}
}

func coalesce(args []cty.Value) (cty.Value, error) {
	var marks []cty.ValueMarks
	for _, arg := range args {
		plain, own := arg.Unmark()
		marks = append(marks, own)
		if !plain.IsKnown() || !plain.IsNull() && !plain.RawEquals(cty.StringVal("")) {
			return plain.WithMarks(marks...), nil
		}
	}
	return cty.NilVal, errors.New("every argument is null or empty")
}

func index(args []cty.Value) (cty.Value, error) {
	if !args[0].Type().IsListType() && !args[0].Type().IsTupleType() {
		return cty.NilVal, errors.New("the first argument must be a list")
	}
	for position, item := range args[0].Elements() {
		if equal := item.Equals(args[1]); !equal.IsKnown() {
			return cty.UnknownVal(cty.Number), nil
		} else if equal.True() {
			return position, nil
		}
	}
	return cty.NilVal, errors.New("the list does not hold the value")
}

// Length is the function length. Its result is no secret merely because an element is one.
func Length(args []cty.Value) (cty.Value, error) {
	value, marks := args[0].Unmark()
	switch {
	case !value.IsKnown():
		return cty.UnknownVal(cty.Number).WithMarks(marks), nil
	case value.Type() == cty.String:
		return stdlib.Strlen(args[0])
	case value.IsNull() || !value.CanIterateElements():
		return cty.NilVal, errors.New("the argument must be a string, list or map")
	case value.Type().IsSetType():
		return value.Length().WithMarks(marks), nil
	}
	return cty.NumberIntVal(int64(value.LengthInt())).WithMarks(marks), nil
}

// Lookup is the function lookup, for a key that is a known string and no secret.
func Lookup(args []cty.Value) (cty.Value, error) {
	from, key := args[0], args[1]
	switch {
	case len(args) > 3:
		return cty.NilVal, errors.New("it takes a map, a key and at most one default")
	case !from.IsKnown():
		return cty.DynamicVal.WithSameMarks(from), nil
	case from.IsNull() || !from.Type().IsMapType() && !from.Type().IsObjectType():
		return cty.NilVal, errors.New("the first argument must be a map")
	}
	if value, diags := hcl.Index(from, key, nil); !diags.HasErrors() {
		return value, nil
	}
	if len(args) < 3 {
		return cty.NilVal, fmt.Errorf("the map has no key %q; add a default as the third argument", key.AsString())
	}
	if from.Type().IsMapType() {
		if fallback, err := convert.Convert(args[2], from.Type().ElementType()); err == nil {
			return fallback.WithSameMarks(from), nil
		}
	}
	return args[2].WithSameMarks(from), nil
}

func one(args []cty.Value) (cty.Value, error) {
	switch t := args[0].Type(); {
	case !t.IsListType() && !t.IsTupleType() && !t.IsSetType(), args[0].LengthInt() > 1:
		return cty.NilVal, errors.New("the argument must be a list of at most one item")
	case args[0].LengthInt() == 0:
		return cty.NullVal(cty.DynamicPseudoType), nil
	}
	return args[0].AsValueSlice()[0], nil
}

func sensitive(args []cty.Value) (cty.Value, error) { return secret.Mark(args[0]), nil }

func nonsensitive(args []cty.Value) (cty.Value, error) {
	value, _ := args[0].UnmarkDeep()
	return value, nil
}
