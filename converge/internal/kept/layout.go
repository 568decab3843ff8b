package kept

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// An entry is written by walking its structs, so a new field is carried without a word here.
// Only the same binary reads it back. A value that cannot be carried, such as a function,
// fails the encoding, unless its field has the tag kept:"-" and so stays as the kind's New made it.

const module = "github.com/hpt-agent/hpt-agent/"

var (
	ctyType       = reflect.TypeFor[cty.Value]()
	kindType      = reflect.TypeFor[*step.Kind]()
	marshalerType = reflect.TypeFor[encoding.BinaryMarshaler]()
)

// A layout says how one type of struct is carried.
type layout struct {
	// marshals says that it writes itself. Otherwise fields has those that are carried.
	marshals bool
	fields   []field
	// needsNew says that some are not.
	needsNew bool
	err      error
}

type field struct {
	index    int
	exported bool
}

type layouts map[reflect.Type]*layout

func (known layouts) of(t reflect.Type) *layout {
	if l := known[t]; l != nil {
		return l
	}
	l := &layout{marshals: t.Implements(marshalerType) && !strings.HasPrefix(t.PkgPath(), module)}
	known[t] = l
	if !l.marshals && t.PkgPath() != "" && !strings.HasPrefix(t.PkgPath(), module) {
		l.err = fmt.Errorf("cannot keep a %s, whose fields are its library's business", t)
	}
	for i := 0; i < t.NumField() && !l.marshals; i++ {
		if f := t.Field(i); f.Tag.Get("kept") == "-" {
			l.needsNew = true
		} else {
			l.fields = append(l.fields, field{i, f.IsExported()})
		}
	}
	return l
}

// in returns the field of an addressable struct. Kinds keep what they derive from their
// attributes in unexported fields, which reflection alone would not set.
func (f field) in(parent reflect.Value) reflect.Value {
	value := parent.Field(f.index)
	if f.exported {
		return value
	}
	return reflect.NewAt(value.Type(), unsafe.Pointer(value.UnsafeAddr())).Elem() //nolint:gosec // it has the field's own type
}

// makers returns a function for each struct that an interface may hold: first the kinds'
// steps, by the kind's index, and then their substrates and data sources.
func makers(kinds []*step.Kind) []func() reflect.Value {
	all := make([]func() reflect.Value, len(kinds))
	for i, kind := range kinds {
		if kind.New != nil {
			all[i] = func() reflect.Value { return reflect.ValueOf(kind.New()) }
		}
		if kind.Data != nil {
			all = append(all, func() reflect.Value { return reflect.ValueOf(kind.Data()) })
		}
		for _, substrate := range kind.Substrates {
			all = append(all, func() reflect.Value { return reflect.ValueOf(substrate.New()) })
		}
	}
	return all
}

// withDefined returns the kinds, followed by one for each definition.
func withDefined(kinds []*step.Kind, definitions []*step.Definition) ([]*step.Kind, error) {
	definer := slices.IndexFunc(kinds, func(kind *step.Kind) bool { return kind.Define != nil })
	all := slices.Clip(kinds)
	for _, definition := range definitions {
		kind, err := kinds[definer].Define(definition)
		if err != nil {
			return nil, err
		}
		all = append(all, kind)
	}
	return all, nil
}
