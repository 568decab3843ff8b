package eval

import (
	"reflect"
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// From these sizes on, a value is worth recognising.
const (
	manyItems = 16
	manyBytes = 1024
)

// A memo holds what one place in an expression last made of large values. cty walks a
// value whenever it is used, which is quadratic if each turn of a loop, or each instance,
// uses the same large one.
type memo struct {
	given  []cty.Value
	result cty.Value
}

func (m *memo) recall(given ...cty.Value) (cty.Value, bool) {
	return m.result, m.given != nil && slices.EqualFunc(m.given, given, same)
}

func (m *memo) remember(result cty.Value, given ...cty.Value) {
	if slices.ContainsFunc(given, isLarge) {
		m.given, m.result = slices.Clone(given), result
	}
}

func isLarge(value cty.Value) bool {
	switch value, _ = value.Unmark(); {
	case !value.IsKnown() || value.IsNull():
		return false
	case value.Type() == cty.String:
		return len(value.AsString()) >= manyBytes
	}
	return value.CanIterateElements() && value.LengthInt() >= manyItems
}

// same reports, without a walk through anything large, that a and b are one value. It may miss that they are.
func same(a, b cty.Value) bool {
	if !a.HasSameMarks(b) {
		return false
	}
	a, _ = a.Unmark()
	b, _ = b.Unmark()
	t := a.Type()
	switch {
	case !a.IsKnown() || !b.IsKnown():
		return false
	case a.IsNull() || b.IsNull() || t == cty.String || t == cty.Bool:
		return a.RawEquals(b)
	case t == cty.Number:
		return b.Type() == cty.Number && a.AsBigFloat().Cmp(b.AsBigFloat()) == 0 && a.AsBigFloat().Prec() == b.AsBigFloat().Prec()
	case !a.CanIterateElements() || !b.CanIterateElements() || a.LengthInt() != b.LengthInt():
		return false
	case isLarge(a):
		at := storageOf(a)
		return at != 0 && at == storageOf(b)
	case t.IsMapType() && a.LengthInt() > 0:
		return false // its type does not give its keys
	}
	return t.Equals(b.Type()) && slices.EqualFunc(a.AsValueSlice(), b.AsValueSlice(), same)
}

// storageOf returns the address of a collection's items, or 0. Values never change, and a memo
// keeps its own alive, so the address tells them apart. cty offers no other way.
func storageOf(collection cty.Value) uintptr {
	items := reflect.ValueOf(collection).FieldByName("v")
	if items.Kind() == reflect.Interface {
		items = items.Elem()
	}
	if items.Kind() == reflect.Struct { // a set
		items = items.FieldByName("vals")
	}
	if items.Kind() != reflect.Slice && items.Kind() != reflect.Map {
		return 0
	}
	return items.Pointer()
}

// admit is Scope.Admit for the value of one place.
func (e *Evaluator) admit(place *node, value cty.Value) cty.Value {
	if !isLarge(value) {
		return e.scope.Admit(value)
	}
	last := e.admitted[place]
	admitted, known := last.recall(value)
	if !known {
		admitted = e.scope.Admit(value)
		last.remember(admitted, value)
		e.admitted[place] = last
	}
	return admitted
}
