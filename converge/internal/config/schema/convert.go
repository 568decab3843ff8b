package schema

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// A Mismatch says why a value does not fit its attribute. It shows no secret.
type Mismatch struct {
	Cause  string
	Advice string
}

// Written tells how a value came about, which decides what a number means as perms.
type Written struct {
	// Literal is false for what was computed, or came from Hiera.
	Literal  bool
	Spelling string
}

// Convert returns value in the one form that the field's type has, whatever
// the syntax. Marks stay, and so do null and unknown values.
func (f *Field) Convert(value cty.Value, written Written) (cty.Value, *Mismatch) {
	if f.Type == Any || f.Type == Block || value.IsNull() || !value.IsKnown() {
		return value, nil
	}
	if !value.IsMarked() {
		return f.convert(value, written)
	}
	plain, _ := value.Unmark()
	converted, mismatch := f.convert(plain, written)
	if mismatch != nil {
		return cty.NilVal, &Mismatch{Cause: "the secret value is not a valid " + string(f.Type), Advice: "Check it where it is stored."}
	}
	return secret.Mark(converted), nil
}

func (f *Field) convert(value cty.Value, written Written) (cty.Value, *Mismatch) {
	switch f.Type {
	case Bool:
		return toBool(value)
	case Number:
		if f.Defined {
			return toDecimal(value)
		}
		return toNumber(value)
	case Duration:
		return toDuration(value)
	case Perms:
		return toPerms(value, written)
	case List:
		return f.toList(value)
	case Map:
		return toMap(value)
	case Address:
		if value.Type().IsObjectType() && value.Type().HasAttribute("id") {
			return f.Convert(value.GetAttr("id"), written)
		}
		if value.Type() != cty.String {
			return expected("an address", value, "Name one "+strings.Join(f.To, " or ")+", with its index if it has count or for_each.")
		}
		return value, nil
	default:
		return f.toString(value)
	}
}

func expected(want string, found cty.Value, advice string) (cty.Value, *Mismatch) {
	return cty.NilVal, &Mismatch{Cause: "expected " + want + ", found " + Describe(found), Advice: advice}
}

// Describe names the type of a value for a message.
func Describe(value cty.Value) string {
	switch t := value.Type(); {
	case value.IsNull():
		return "null"
	case t.IsPrimitiveType():
		return "a " + t.FriendlyName()
	case IsMap(value):
		return "a map"
	}
	return "a list"
}

// IsMap reports whether value has named elements.
func IsMap(value cty.Value) bool { return value.Type().IsMapType() || value.Type().IsObjectType() }

// IsList reports whether value has elements without names.
func IsList(value cty.Value) bool {
	return value.Type().IsListType() || value.Type().IsTupleType() || value.Type().IsSetType()
}

func whole(value cty.Value) (int64, bool) {
	if value.Type() != cty.Number {
		return 0, false
	}
	number, accuracy := value.AsBigFloat().Int64()
	return number, accuracy == big.Exact
}

func (f *Field) toString(value cty.Value) (cty.Value, *Mismatch) {
	if number, ok := whole(value); ok {
		value = cty.StringVal(strconv.FormatInt(number, 10))
	}
	switch {
	case value.Type().IsPrimitiveType() && value.Type() != cty.String:
		return expected("a string", value, "Put it in quotes.")
	case value.Type() != cty.String:
		return expected("a string", value, "Give one string; join() and jsonencode() make one.")
	case f.Enum != nil && !slices.Contains(f.Enum, value.AsString()):
		return cty.NilVal, &Mismatch{fmt.Sprintf("%q is not allowed", value.AsString()), suggest.Among(value.AsString(), f.Enum)}
	}
	return value, nil
}

func toBool(value cty.Value) (cty.Value, *Mismatch) {
	if value.Type() == cty.Bool {
		return value, nil
	}
	if value.Type() == cty.String && (value.AsString() == "true" || value.AsString() == "false") {
		return cty.BoolVal(value.AsString() == "true"), nil
	}
	return expected("a bool", value, "Write true or false. A condition goes in '${{ ... }}' in TOML, in \"${...}\" in JSON, and without quotes in HCL.")
}

func toNumber(value cty.Value) (cty.Value, *Mismatch) {
	if _, ok := whole(value); ok {
		return value, nil
	}
	if value.Type() == cty.String {
		if number, err := strconv.ParseInt(value.AsString(), 10, 64); err == nil {
			return cty.NumberIntVal(number), nil
		}
	}
	if value.Type() == cty.Number {
		return cty.NilVal, &Mismatch{"the number is not whole, or too large", "Write a whole number, such as 3."}
	}
	return expected("a whole number", value, "Write digits only, such as 3.")
}

func toDecimal(value cty.Value) (cty.Value, *Mismatch) {
	number := value
	if value.Type() == cty.String {
		if _, err := strconv.ParseFloat(value.AsString(), 64); err == nil {
			number, _ = cty.ParseNumberVal(value.AsString()) // what it refuses is no number below
		}
	}
	if number.Type() != cty.Number {
		return expected("a number", value, "Write one such as 3 or 0.5.")
	}
	if rounded, _ := number.AsBigFloat().Float64(); math.IsInf(rounded, 0) || rounded == 0 && number.AsBigFloat().Sign() != 0 {
		return cty.NilVal, &Mismatch{"the number is out of range", "Write one such as 3 or 0.5."}
	}
	return number, nil
}

func toDuration(value cty.Value) (cty.Value, *Mismatch) {
	const advice = `Write a number and a unit in quotes, such as "90s", "5m" or "2h".`
	if value.Type() != cty.String {
		return expected("a duration", value, advice)
	}
	if duration, err := time.ParseDuration(value.AsString()); err != nil || duration < 0 {
		return cty.NilVal, &Mismatch{fmt.Sprintf("%q is not a duration", value.AsString()), advice}
	}
	return value, nil
}

func (f *Field) toList(value cty.Value) (cty.Value, *Mismatch) {
	if _, isWhole := whole(value); isWhole || value.Type() == cty.String {
		value = cty.TupleVal([]cty.Value{value})
	}
	if !IsList(value) {
		return expected("a list of strings", value, `Write it as ["a", "b"].`)
	}
	items := value.AsValueSlice()
	if len(items) == 0 {
		return cty.ListValEmpty(cty.String), nil
	}
	for i, item := range items {
		var mismatch *Mismatch
		if items[i], mismatch = f.element(item); mismatch != nil {
			mismatch.Cause += fmt.Sprintf(" as item %d", i+1)
			return cty.NilVal, mismatch
		}
	}
	return cty.ListVal(items), nil
}

// toMap leaves out null entries, and takes bools, as an environment may hold them.
func toMap(value cty.Value) (cty.Value, *Mismatch) {
	if !IsMap(value) {
		return expected("a map of strings", value, `Write it as { NAME = "value" }.`)
	}
	entries := map[string]cty.Value{}
	for key, entry := range value.Elements() {
		if entry.IsNull() {
			continue
		}
		if plain, marks := entry.Unmark(); plain.IsKnown() && plain.Type() == cty.Bool {
			entry = cty.StringVal(strconv.FormatBool(plain.True())).WithMarks(marks)
		}
		converted, mismatch := new(Field).element(entry)
		if mismatch != nil {
			mismatch.Cause += fmt.Sprintf(" for %q", key.AsString())
			return cty.NilVal, mismatch
		}
		entries[key.AsString()] = converted
	}
	if len(entries) == 0 {
		return cty.MapValEmpty(cty.String), nil
	}
	return cty.MapVal(entries), nil
}

func (f *Field) element(value cty.Value) (cty.Value, *Mismatch) {
	switch {
	case !value.IsKnown():
		return cty.UnknownVal(cty.String).WithSameMarks(value), nil
	case value.IsNull():
		return expected("a string", value, "Leave it out, as compact() does.")
	}
	return (&Field{Type: String, Enum: f.Enum}).Convert(value, Written{})
}
