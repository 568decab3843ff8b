// Package doubt marks values from Hiera and facts that are probably not what
// their author meant, and decides which uses of them are refused. A mark stays on
// its value while the value is only passed along. Code that consumes a value
// calls Open or Settle first. The package knows no file format and no expression.
package doubt

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

// Kind says what is doubtful about a value.
type Kind uint8

// The kinds of doubt.
const (
	// Misread data, such as a key that is written twice, has no safe use.
	Misread Kind = iota
	// Null data may be tested for, but must not pass for an unset attribute.
	Null
	// A Number is safe as a number, but prints otherwise than it was written.
	Number
	// A Bool is written as yes, no, on or off, but prints as true or false.
	Bool
	// JSON is the text of a value that holds doubts.
	JSON
)

// Aliased is the Written of a null that stands under another key.
const Aliased = "%{alias}"

// A Doubt is the mark on one value. It never changes once it is made.
type Doubt struct {
	Kind Kind
	File string
	Line int

	// Cause and Advice describe a Misread value.
	Cause, Advice string
	// Written is a Null, Number or Bool as the file spells it.
	Written string
	// Puppet is a Number or Bool as Puppet prints it.
	Puppet string
	// Text is a Number or Bool as cty prints it, or the text of JSON.
	Text string
	// Decoded is the value that JSON stands for.
	Decoded cty.Value

	// upgrading is set by Upgrading.
	upgrading bool
}

// An Error refuses the use of a doubtful value. It shows no secret.
type Error struct {
	File          string
	Line          int
	Cause, Advice string
	// Null says that the value is absent rather than misread.
	Null bool
}

func (e *Error) Error() string { return e.Unwrap().Error() }

// Unwrap returns the error in the form that other faults in a file have.
func (e *Error) Unwrap() error {
	return &input.Error{File: e.File, Line: e.Line, Cause: e.Cause + ". " + e.Advice}
}

// Explain returns the error for d. If the value is a secret, it quotes no part of it.
func (d *Doubt) Explain(isSecret bool) *Error {
	e := &Error{File: d.File, Line: d.Line, Cause: d.Cause, Advice: d.Advice, Null: d.Kind == Null}
	switch {
	case d.Kind == Null:
		e.Cause = "the value is null, as when a list's last item is deleted"
		e.Advice = "Give it a value, such as [] for an empty list. If null is meant to unset an attribute, write X == null ? null : X in the config."
	case isSecret && (d.Kind == Number || d.Kind == Bool):
		e.Cause, e.Advice = "a secret would become other text than is written", "Put it in quotes."
	case isSecret:
		e.Cause = "a secret is misread, and the details are hidden"
		e.Advice = "Look for a key that is written twice, an unquoted number, an ENC[...] outside an eyaml level, or a %{...} that is unset; a literal % is written %{literal('%')}."
	case d.Kind == Number || d.Kind == Bool:
		e.Cause = fmt.Sprintf("%s is read as the number %s", d.Written, d.Puppet)
		if d.Kind == Bool {
			e.Cause = fmt.Sprintf("the word %s is read as the boolean %s", d.Written, d.Puppet)
		}
		e.Advice = fmt.Sprintf("Write %q in quotes to keep it as text.", d.Written)
		if d.Written != d.Puppet {
			e.Advice = fmt.Sprintf("Write %q in quotes to keep it as text, or write %s.", d.Written, d.Puppet)
		}
	}
	return e
}

// Split takes the doubts off v itself, and returns them in the order of their
// places. Those inside v stay, and so do other marks.
func Split(v cty.Value) (cty.Value, []*Doubt) {
	if !v.IsMarked() {
		return v, nil
	}
	plain, marks := v.Unmark()
	var doubts []*Doubt
	for mark := range marks {
		if d, ok := mark.(*Doubt); ok {
			doubts = append(doubts, d)
			delete(marks, mark)
		}
	}
	slices.SortFunc(doubts, func(a, b *Doubt) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return plain.WithMarks(marks), doubts
}

// Mark returns v with the doubts that are not nil.
func Mark(v cty.Value, doubts ...*Doubt) cty.Value {
	for _, d := range doubts {
		if d != nil {
			v = v.Mark(d)
		}
	}
	return v
}

// On reports whether v itself has a doubt.
func On(v cty.Value) bool {
	_, doubts := Split(v)
	return doubts != nil
}

// In reports whether v has a doubt at any depth.
func In(v cty.Value) bool {
	if On(v) {
		return true
	}
	// The items of a set cannot have marks, and cty sorts them for each visit.
	if plain, ok := container(v); ok && !plain.Type().IsSetType() {
		for _, element := range plain.Elements() {
			if In(element) {
				return true
			}
		}
	}
	return false
}

// Strip returns v without doubts.
func Strip(v cty.Value) cty.Value {
	return Drop(v, func(*Doubt) bool { return true })
}

// Drop returns v without the doubts, at any depth, that harmless accepts.
func Drop(v cty.Value, harmless func(*Doubt) bool) cty.Value {
	if !In(v) {
		return v
	}
	v, doubts := Split(v)
	v = rebuild(v, func(_, element cty.Value) cty.Value { return Drop(element, harmless) })
	return Mark(v, slices.DeleteFunc(doubts, harmless)...)
}

// Carry puts the doubts of from in the same places of to, which is from after a
// type conversion. cty's conversions lose the marks of nulls.
func Carry(from, to cty.Value) cty.Value {
	if !In(from) {
		return to
	}
	from, doubts := Split(from)
	if plain, ok := container(from); ok {
		keyed, elements := isKeyed(plain), map[string]cty.Value{}
		var items []cty.Value
		if keyed {
			elements = plain.AsValueMap()
		} else {
			items = plain.AsValueSlice()
		}
		if to.Type().IsSetType() {
			return Mark(to, append(doubts, all(from)...)...)
		}
		position := -1
		to = rebuild(to, func(key, element cty.Value) cty.Value {
			if position++; position < len(items) {
				return Carry(items[position], element)
			}
			if keyed && key.Type() == cty.String {
				return Carry(elements[key.AsString()], element)
			}
			return element
		})
	}
	return Mark(to, doubts...)
}

func all(v cty.Value) []*Doubt {
	var found []*Doubt
	for _, part := range cty.DeepValues(v) {
		_, doubts := Split(part)
		found = append(found, doubts...)
	}
	return found
}

// container returns v without its own marks, if it has elements to visit.
func container(v cty.Value) (cty.Value, bool) {
	v, _ = v.Unmark()
	return v, !v.IsNull() && v.IsKnown() && v.CanIterateElements() && v.LengthInt() > 0
}

func isKeyed(v cty.Value) bool { return v.Type().IsObjectType() || v.Type().IsMapType() }

// rebuild replaces each element of v. A list, set or map whose elements come to
// differ in type becomes a tuple or an object.
func rebuild(v cty.Value, replace func(key, element cty.Value) cty.Value) cty.Value {
	plain, ok := container(v)
	if !ok {
		return v
	}
	var items []cty.Value
	entries := map[string]cty.Value{}
	for key, element := range plain.Elements() {
		if isKeyed(plain) {
			entries[key.AsString()] = replace(key, element)
		} else {
			items = append(items, replace(key, element))
		}
	}
	switch t := plain.Type(); {
	case t.IsMapType() && cty.CanMapVal(entries):
		plain = cty.MapVal(entries)
	case isKeyed(plain):
		plain = cty.ObjectVal(entries)
	case t.IsListType() && cty.CanListVal(items):
		plain = cty.ListVal(items)
	case t.IsSetType() && cty.CanSetVal(items) && !slices.ContainsFunc(items, In):
		plain = cty.SetVal(items) // the items of a set cannot have marks
	default:
		plain = cty.TupleVal(items)
	}
	return plain.WithSameMarks(v)
}
