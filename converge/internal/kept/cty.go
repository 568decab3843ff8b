package kept

import (
	"errors"
	"fmt"
	"math/big"
	"reflect"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// What a cty.Value begins with. cty's own formats refuse marks, and need the type to be known.
const (
	nilValue = iota
	markedValue
	nullValue
	stringValue
	numberValue
	boolValue
	tupleValue
	objectValue
	listValue
	setValue
	mapValue
)

func ctyIn(v reflect.Value) *cty.Value {
	value, _ := reflect.TypeAssert[*cty.Value](v.Addr())
	return value
}

func (e *encoder) cty(value cty.Value) {
	if e.values++; e.values > maxValues {
		e.fail(errTooLarge)
	}
	switch t := value.Type(); {
	case e.err != nil:
	case t == cty.NilType:
		e.count(nilValue)
	case value.IsMarked():
		plain, marks := value.Unmark()
		e.count(markedValue)
		e.marks(marks)
		e.cty(plain)
	case !value.IsKnown():
		e.fail(errors.New("cannot keep an unknown value"))
	case value.IsNull():
		e.count(nullValue)
		e.ctyType(t)
	case t == cty.String:
		e.count(stringValue)
		e.text(value.AsString())
	case t == cty.Number:
		data, err := value.AsBigFloat().GobEncode()
		e.fail(err)
		e.count(numberValue)
		e.text(string(data))
	case t == cty.Bool:
		e.count(boolValue)
		e.flag(value.True())
	case t.IsTupleType():
		e.elements(tupleValue, value)
	case t.IsObjectType():
		e.elements(objectValue, value)
	case t.IsListType():
		e.elements(listValue, value)
	case t.IsSetType():
		e.elements(setValue, value)
	case t.IsMapType():
		e.elements(mapValue, value)
	default:
		e.fail(fmt.Errorf("cannot keep a %s", t.FriendlyName()))
	}
}

func (d *decoder) cty() cty.Value {
	switch tag := d.count(); tag {
	case nilValue:
		return cty.NilVal
	case markedValue:
		marks := d.marks()
		return d.cty().WithMarks(marks)
	case nullValue:
		return cty.NullVal(d.ctyType())
	case stringValue:
		return cty.StringVal(d.text())
	case numberValue:
		number := new(big.Float)
		must(number.GobDecode([]byte(d.text())))
		return cty.NumberVal(number)
	case boolValue:
		return cty.BoolVal(d.count() == 1)
	default:
		return d.elements(tag)
	}
}

func (e *encoder) elements(tag int, value cty.Value) {
	e.count(tag)
	e.count(value.LengthInt())
	if value.LengthInt() == 0 && value.Type().IsCollectionType() {
		e.ctyType(value.Type().ElementType())
	}
	for key, element := range value.Elements() {
		if tag == objectValue || tag == mapValue {
			e.text(key.AsString())
		}
		e.cty(element)
	}
}

func (d *decoder) elements(tag int) cty.Value {
	length := d.count()
	switch {
	case length == 0 && tag == listValue:
		return cty.ListValEmpty(d.ctyType())
	case length == 0 && tag == setValue:
		return cty.SetValEmpty(d.ctyType())
	case length == 0 && tag == mapValue:
		return cty.MapValEmpty(d.ctyType())
	case tag == objectValue:
		return cty.ObjectVal(d.members(length))
	case tag == mapValue:
		return cty.MapVal(d.members(length))
	case tag == listValue:
		return cty.ListVal(d.items(length))
	case tag == setValue:
		return cty.SetVal(d.items(length))
	}
	return cty.TupleVal(d.items(length))
}

func (d *decoder) members(length int) map[string]cty.Value {
	members := make(map[string]cty.Value, length)
	for range length {
		key := d.text()
		members[key] = d.cty()
	}
	return members
}

func (d *decoder) items(length int) []cty.Value {
	items := make([]cty.Value, length)
	for i := range items {
		items[i] = d.cty()
	}
	return items
}

func (e *encoder) ctyType(t cty.Type) {
	data, err := ctyjson.MarshalType(t)
	e.fail(err)
	e.text(string(data))
}

func (d *decoder) ctyType() cty.Type {
	t, err := ctyjson.UnmarshalType([]byte(d.text()))
	must(err)
	return t
}

// marks writes the secret's mark and the doubts, and refuses any other.
func (e *encoder) marks(marks cty.ValueMarks) {
	rest, doubts := doubt.Split(cty.True.WithMarks(marks))
	isSecret := secret.On(rest)
	if others := len(rest.Marks()); others > 1 || others == 1 && !isSecret {
		e.fail(errors.New("cannot keep a value with an unknown mark"))
	}
	e.flag(isSecret)
	e.count(len(doubts))
	for _, one := range doubts {
		e.pointer(reflect.ValueOf(one), false)
	}
}

func (d *decoder) marks() cty.ValueMarks {
	marked := cty.True
	if d.count() == 1 {
		marked = secret.Mark(marked)
	}
	for range d.count() {
		var one *doubt.Doubt
		d.pointer(reflect.ValueOf(&one).Elem())
		marked = marked.Mark(one)
	}
	return marked.Marks()
}
