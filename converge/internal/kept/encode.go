package kept

import (
	"encoding"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Steps may share a large value, of which the file has a copy for each. Beyond these
// limits, reading it would cost more than a compile.
const (
	maxBytes  = 64 << 20
	maxValues = 500_000
)

var errTooLarge = errors.New("the steps are too large to keep")

// An encoder writes values. Each text and each pointer's target is written once, and
// after that as its number.
type encoder struct {
	data []byte
	err  error

	texts    map[string]int
	pointers map[pointer]int
	layouts  layouts
	values   int

	kinds []*step.Kind
	// makerOf is the index in makers for a step, and makerFor for all else that has one.
	makerOf  map[pointer]int
	makerFor map[reflect.Type]int
}

type pointer struct {
	to      reflect.Type
	address uintptr
}

func pointerOf(v reflect.Value) pointer { return pointer{v.Type(), v.Pointer()} }

func newEncoder(kinds []*step.Kind) *encoder {
	return &encoder{
		texts: map[string]int{}, pointers: map[pointer]int{}, layouts: layouts{},
		kinds: kinds, makerOf: map[pointer]int{}, makerFor: map[reflect.Type]int{},
	}
}

func encodeEntry(written *entry, kinds []*step.Kind) ([]byte, error) {
	e := newEncoder(kinds)
	e.value(reflect.ValueOf(&written.state.Definitions).Elem())
	// Only the place of a defined kind matters here.
	for _, definition := range written.state.Definitions {
		e.kinds = append(slices.Clip(e.kinds), &step.Kind{Definition: definition})
	}
	for i, maker := range makers(e.kinds) {
		if maker != nil {
			e.makerFor[maker().Type()] = i
		}
	}
	for _, s := range written.state.Steps {
		kind := e.indexOf(s.Kind)
		e.makerOf[pointerOf(reflect.ValueOf(s.Impl))] = kind
		if s.Lenient != nil {
			e.makerOf[pointerOf(reflect.ValueOf(s.Lenient))] = kind
		}
	}
	e.value(reflect.ValueOf(written).Elem())
	// The counts at the end let the decoder make its tables once.
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(e.data, uint32(len(e.texts))), uint32(len(e.pointers))), e.err //nolint:gosec // maxBytes bounds them
}

func (e *encoder) indexOf(kind *step.Kind) int {
	i := slices.IndexFunc(e.kinds, func(known *step.Kind) bool {
		return known == kind || kind.Definition != nil && known.Definition == kind.Definition
	})
	if i < 0 {
		e.fail(fmt.Errorf("cannot keep a step of the unknown kind %s", kind.Title()))
	}
	return i
}

func (e *encoder) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (e *encoder) number(n uint64) { e.data = binary.AppendUvarint(e.data, n) }

func (e *encoder) count(n int) { e.number(uint64(n)) } //nolint:gosec // none is negative

func (e *encoder) flag(set bool) {
	if set {
		e.count(1)
	} else {
		e.count(0)
	}
}

// text writes an even number for a new text's length, and an odd one for a known text.
func (e *encoder) text(text string) {
	if known, ok := e.texts[text]; ok {
		e.count(2*known + 1)
		return
	}
	if len(e.data)+len(text) > maxBytes {
		e.fail(errTooLarge)
		return
	}
	e.texts[text] = len(e.texts)
	e.count(2 * len(text))
	e.data = append(e.data, text...)
}

// value takes an addressable value.
func (e *encoder) value(v reflect.Value) {
	if e.err != nil {
		return
	}
	switch kind := v.Kind(); {
	case kind == reflect.String:
		e.text(v.String())
	case kind == reflect.Bool:
		e.flag(v.Bool())
	case v.CanInt():
		e.data = binary.AppendVarint(e.data, v.Int())
	case v.CanUint():
		e.number(v.Uint())
	case v.CanFloat():
		e.number(math.Float64bits(v.Float()))
	case kind == reflect.Struct:
		e.structure(v)
	case kind == reflect.Pointer:
		e.pointer(v, false)
	case kind == reflect.Interface && v.IsNil():
		e.count(nilPointer)
	case kind == reflect.Interface && v.Elem().Kind() == reflect.Pointer && !v.Elem().IsNil():
		e.pointer(v.Elem(), true)
	case kind == reflect.Array:
		e.list(v)
	case kind == reflect.Slice, kind == reflect.Map:
		e.collection(v)
	default:
		e.fail(fmt.Errorf("cannot keep a %s", v.Type()))
	}
}

func (e *encoder) collection(v reflect.Value) {
	if v.IsNil() {
		e.count(0)
		return
	}
	e.count(v.Len() + 1)
	if v.Kind() == reflect.Slice {
		e.list(v)
		return
	}
	key, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
	for entries := v.MapRange(); entries.Next(); {
		key.SetIterKey(entries)
		element.SetIterValue(entries)
		e.value(key)
		e.value(element)
	}
}

func (e *encoder) list(v reflect.Value) {
	for i := range v.Len() {
		e.value(v.Index(i))
	}
}

func (e *encoder) structure(v reflect.Value) {
	if v.Type() != ctyType && e.layouts.of(v.Type()).needsNew {
		e.fail(fmt.Errorf("cannot keep a %s that no kind has made", v.Type()))
	}
	e.fields(v)
}

func (e *encoder) fields(v reflect.Value) {
	if v.Type() == ctyType {
		e.cty(*ctyIn(v))
		return
	}
	l := e.layouts.of(v.Type())
	e.fail(l.err)
	if l.marshals {
		marshaler, _ := reflect.TypeAssert[encoding.BinaryMarshaler](v)
		data, err := marshaler.MarshalBinary()
		e.fail(err)
		e.text(string(data))
	}
	for _, f := range l.fields {
		e.value(f.in(v))
	}
}

// What a pointer begins with. A number follows all but the first two.
const (
	nilPointer = iota
	plainPointer
	madePointer
	knownPointer
	kindPointer
)

// pointer refuses one in an interface unless a kind can make another, since nothing else tells its type.
func (e *encoder) pointer(v reflect.Value, inInterface bool) {
	if v.IsNil() {
		e.count(nilPointer)
		return
	}
	if v.Type() == kindType {
		kind, _ := reflect.TypeAssert[*step.Kind](v)
		e.count(kindPointer)
		e.count(e.indexOf(kind))
		return
	}
	p := pointerOf(v)
	if known, ok := e.pointers[p]; ok {
		e.count(knownPointer)
		e.count(known)
		return
	}
	e.pointers[p] = len(e.pointers)
	maker, made := e.makerOf[p]
	if !made {
		maker, made = e.makerFor[p.to]
	}
	switch {
	case made:
		e.count(madePointer)
		e.count(maker)
		e.fields(v.Elem())
	case inInterface:
		e.fail(fmt.Errorf("cannot keep a %s that no kind has made", p.to))
	default:
		e.count(plainPointer)
		e.value(v.Elem())
	}
}
