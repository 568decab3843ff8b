package kept

import (
	"encoding"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"unsafe"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// A decoder reads what an encoder of the same binary has written. It panics at anything else.
type decoder struct {
	data []byte

	texts    []string
	pointers []reflect.Value
	layouts  layouts

	kinds  []*step.Kind
	makers []func() reflect.Value
}

// decodeEntry takes data over: the texts of the entry are parts of it.
func decodeEntry(data []byte, kinds []*step.Kind) (read *entry, err error) {
	defer func() {
		if panicked := recover(); panicked != nil {
			read, err = nil, fmt.Errorf("cannot read the kept steps: %v", panicked)
		}
	}()
	counts := data[len(data)-8:]
	d := &decoder{
		data: data, layouts: layouts{},
		texts: make([]string, 0, binary.BigEndian.Uint32(counts)), pointers: make([]reflect.Value, 0, binary.BigEndian.Uint32(counts[4:])),
	}
	var definitions []*step.Definition
	d.value(reflect.ValueOf(&definitions).Elem())
	if d.kinds, err = withDefined(kinds, definitions); err != nil {
		return nil, err
	}
	d.makers, read = makers(d.kinds), new(entry)
	d.value(reflect.ValueOf(read).Elem())
	return read, nil
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.data)
	d.data = d.data[size:]
	return n
}

func (d *decoder) count() int { return int(d.number()) } //nolint:gosec // it was an int

func (d *decoder) text() string {
	n := d.count()
	if n%2 == 1 {
		return d.texts[n/2]
	}
	bytes := d.data[:n/2]
	text := unsafe.String(unsafe.SliceData(bytes), len(bytes)) //nolint:gosec // nothing writes to data
	d.data, d.texts = d.data[len(bytes):], append(d.texts, text)
	return text
}

func (d *decoder) value(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		v.SetString(d.text())
	case kind == reflect.Bool:
		v.SetBool(d.count() == 1)
	case v.CanInt():
		n, size := binary.Varint(d.data)
		d.data = d.data[size:]
		v.SetInt(n)
	case v.CanUint():
		v.SetUint(d.number())
	case v.CanFloat():
		v.SetFloat(math.Float64frombits(d.number()))
	case kind == reflect.Struct:
		d.fields(v)
	case kind == reflect.Array:
		d.list(v)
	case kind == reflect.Slice, kind == reflect.Map:
		d.collection(v)
	default:
		d.pointer(v)
	}
}

func (d *decoder) collection(v reflect.Value) {
	length := d.count() - 1
	v.SetZero()
	switch {
	case length < 0:
	case v.Kind() == reflect.Map:
		v.Set(reflect.MakeMapWithSize(v.Type(), length))
		for range length {
			key, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			d.value(key)
			d.value(element)
			v.SetMapIndex(key, element)
		}
	default:
		v.Set(reflect.MakeSlice(v.Type(), length, length))
		d.list(v)
	}
}

func (d *decoder) list(v reflect.Value) {
	for i := range v.Len() {
		d.value(v.Index(i))
	}
}

func (d *decoder) fields(v reflect.Value) {
	if v.Type() == ctyType {
		*ctyIn(v) = d.cty()
		return
	}
	l := d.layouts.of(v.Type())
	if l.marshals {
		unmarshaler, _ := reflect.TypeAssert[encoding.BinaryUnmarshaler](v.Addr())
		must(unmarshaler.UnmarshalBinary([]byte(d.text())))
	}
	for _, f := range l.fields {
		d.value(f.in(v))
	}
}

// pointer fills a pointer or an interface.
func (d *decoder) pointer(v reflect.Value) {
	var made reflect.Value
	switch d.count() {
	case nilPointer:
		v.SetZero()
		return
	case kindPointer:
		v.Set(reflect.ValueOf(d.kinds[d.count()]))
		return
	case knownPointer:
		v.Set(d.pointers[d.count()])
		return
	case madePointer:
		made = d.makers[d.count()]()
	default:
		made = reflect.New(v.Type().Elem())
	}
	d.pointers = append(d.pointers, made)
	v.Set(made)
	d.value(made.Elem())
}
