// Package conform converts values as cty does, in linear time. To give the items of a
// list or map one type, cty compares the type of each with that of every other. Whatever is
// small, unusual or wrong is left to cty, which also words the errors.
package conform

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// fewParts is how many parts a type may have before cty's way costs more than ours.
const fewParts = 32

// To is convert.Convert.
func To(value cty.Value, want cty.Type) (cty.Value, error) {
	if isLarge(value.Type()) {
		if converted, ok := convertParts(value, want); ok {
			return converted, nil
		}
	}
	return convert.Convert(value, want)
}

// Ahead returns a large value converted, and otherwise value, for code that cannot be
// kept from calling convert.Convert.
func Ahead(value cty.Value, want cty.Type) cty.Value {
	if want.IsCollectionType() && isLarge(value.Type()) {
		if converted, ok := convertParts(value, want); ok {
			return converted
		}
	}
	return value
}

// Choice returns chosen in the type that a conditional between yes and no has. It
// reports false if that is best left to HCL.
func Choice(chosen cty.Value, yes, no cty.Type) (cty.Value, bool) {
	if !isLarge(yes) && !isLarge(no) {
		return cty.NilVal, false
	}
	return choose(chosen, yes, no)
}

func choose(chosen cty.Value, yes, no cty.Type) (cty.Value, bool) {
	common, ok := unify([]cty.Type{yes, no})
	if !ok || yes == cty.DynamicPseudoType || no == cty.DynamicPseudoType {
		return cty.NilVal, false
	}
	return convertParts(chosen, common)
}

func isLarge(t cty.Type) bool { return countParts(t, 0) > fewParts }

// countParts adds to count, and stops once that is large.
func countParts(t cty.Type, count int) int {
	switch {
	case t.IsTupleType():
		for _, part := range t.TupleElementTypes() {
			if count = countParts(part, count+1); count > fewParts {
				break
			}
		}
	case t.IsObjectType():
		for _, part := range t.AttributeTypes() {
			if count = countParts(part, count+1); count > fewParts {
				break
			}
		}
	}
	return count
}

// partsOf returns the types of what is in a tuple, an object or a collection.
func partsOf(types ...cty.Type) (parts []cty.Type) {
	for _, t := range types {
		switch {
		case t.IsTupleType():
			parts = append(parts, t.TupleElementTypes()...)
		case t.IsObjectType():
			parts = slices.AppendSeq(parts, maps.Values(t.AttributeTypes()))
		default:
			parts = append(parts, t.ElementType())
		}
	}
	return parts
}

func isSequence(t cty.Type) bool { return t.IsTupleType() || t.IsListType() }
func isKeyed(t cty.Type) bool    { return t.IsObjectType() || t.IsMapType() }

func all(types []cty.Type, holds func(cty.Type) bool) bool {
	return len(types) > 0 && !slices.ContainsFunc(types, func(t cty.Type) bool { return !holds(t) })
}

// unify is convert.UnifyUnsafe, for a result in which no type is left open.
func unify(types []cty.Type) (cty.Type, bool) {
	switch {
	case all(types, func(t cty.Type) bool { return t.IsTupleType() && t.Length() == types[0].Length() }):
		return unifyTuples(types)
	case all(types, func(t cty.Type) bool { return t.IsObjectType() && haveSameKeys(t, types[0]) }):
		return unifyObjects(types)
	case all(types, isSequence):
		return unifyAs(cty.List, types)
	case all(types, isKeyed):
		return unifyAs(cty.Map, types)
	}
	var distinct []cty.Type
	for _, t := range types {
		if !slices.ContainsFunc(distinct, t.Equals) {
			distinct = append(distinct, t)
		}
		if len(distinct) > fewParts {
			return cty.NilType, false
		}
	}
	common, _ := convert.UnifyUnsafe(distinct)
	return common, common != cty.NilType && !common.HasDynamicTypes()
}

func haveSameKeys(a, b cty.Type) bool {
	return maps.EqualFunc(a.AttributeTypes(), b.AttributeTypes(), func(cty.Type, cty.Type) bool { return true })
}

// unifyAs gives tuples or objects one element type first, as cty does, and then the collections among them.
func unifyAs(collection func(cty.Type) cty.Type, types []cty.Type) (cty.Type, bool) {
	var loose, elements []cty.Type
	for _, t := range types {
		if t.IsCollectionType() {
			elements = append(elements, t.ElementType())
		} else {
			loose = append(loose, partsOf(t)...)
		}
	}
	if loose != nil {
		element, ok := unify(loose)
		if !ok || elements == nil {
			return collection(element), ok
		}
		elements = append(elements, element)
	}
	element, ok := unify(elements)
	return collection(element), ok
}

func unifyTuples(types []cty.Type) (cty.Type, bool) {
	parts, across := make([]cty.Type, types[0].Length()), make([]cty.Type, len(types))
	for i := range parts {
		for j, t := range types {
			across[j] = t.TupleElementType(i)
		}
		var ok bool
		if parts[i], ok = unify(across); !ok {
			return cty.NilType, false
		}
	}
	return cty.Tuple(parts), true
}

func unifyObjects(types []cty.Type) (cty.Type, bool) {
	parts, across := map[string]cty.Type{}, make([]cty.Type, len(types))
	for name := range types[0].AttributeTypes() {
		for j, t := range types {
			across[j] = t.AttributeType(name)
		}
		var ok bool
		if parts[name], ok = unify(across); !ok {
			return cty.NilType, false
		}
	}
	return cty.Object(parts), true
}

// convertParts converts the parts of a tuple or an object one by one.
func convertParts(value cty.Value, want cty.Type) (cty.Value, bool) {
	plain, marks := value.Unmark()
	have := plain.Type()
	var converted cty.Value
	ok := false
	switch {
	case plain.IsNull() && len(marks) > 0: // cty keeps such marks in some places and not in others
	case !plain.IsKnown(), plain.IsNull(), !have.IsTupleType() && !have.IsObjectType(), plain.LengthInt() == 0:
		converted, ok = convertWhole(plain, want)
	case have.IsTupleType() && (want.IsListType() || want.IsSetType()), have.IsObjectType() && want.IsMapType():
		converted, ok = collect(plain, want)
	case have.IsTupleType() && want.IsTupleType() && have.Length() == want.Length():
		items := plain.AsValueSlice()
		ok = convertItems(items, want.TupleElementType)
		converted = cty.TupleVal(items)
	case have.IsObjectType() && want.IsObjectType() && haveSameKeys(have, want):
		entries := plain.AsValueMap()
		ok = convertEntries(entries, want.AttributeType)
		converted = cty.ObjectVal(entries)
	default:
		converted, ok = convertWhole(plain, want)
	}
	if !ok {
		return cty.NilVal, false
	}
	return converted.WithMarks(marks), true
}

func convertWhole(value cty.Value, want cty.Type) (cty.Value, bool) {
	converted, err := convert.Convert(value, want)
	return converted, err == nil
}

// collect makes a list, a set or a map of a tuple or an object that is not empty.
func collect(value cty.Value, want cty.Type) (cty.Value, bool) {
	element, ok := want.ElementType(), true
	if element == cty.DynamicPseudoType {
		element, ok = unify(partsOf(value.Type()))
	}
	if !ok || element.HasDynamicTypes() {
		return cty.NilVal, false
	}
	if want.IsMapType() {
		entries := value.AsValueMap()
		if !convertEntries(entries, func(string) cty.Type { return element }) || !cty.CanMapVal(entries) {
			return cty.NilVal, false
		}
		return cty.MapVal(entries), true
	}
	switch items := value.AsValueSlice(); {
	case !convertItems(items, func(int) cty.Type { return element }) || !cty.CanListVal(items):
		return cty.NilVal, false
	case want.IsSetType():
		return cty.SetVal(items), true
	default:
		return cty.ListVal(items), true
	}
}

func convertItems(items []cty.Value, want func(int) cty.Type) bool {
	for i, item := range items {
		converted, ok := convertParts(item, want(i))
		if !ok {
			return false
		}
		items[i] = converted
	}
	return true
}

func convertEntries(entries map[string]cty.Value, want func(string) cty.Type) bool {
	for key, entry := range entries {
		converted, ok := convertParts(entry, want(key))
		if !ok {
			return false
		}
		entries[key] = converted
	}
	return true
}
