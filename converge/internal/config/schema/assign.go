package schema

import (
	"reflect"
	"strconv"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/rawtext"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// DefaultValue returns the converted default, or null if there is none.
func (f *Field) DefaultValue() cty.Value {
	if f.Default == "" {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	value, mismatch := f.Convert(cty.StringVal(f.Default), Written{Literal: true})
	if mismatch != nil {
		panic("the default of " + f.Name + " is wrong: " + mismatch.Cause)
	}
	return value
}

// place returns the field in the struct that target points to, filling it first
// if it is a pointer.
func (f *Field) place(target any) reflect.Value {
	field := reflect.ValueOf(target).Elem().FieldByIndex(f.index)
	if field.Kind() != reflect.Pointer {
		return field
	}
	field.Set(reflect.New(field.Type().Elem()))
	return field.Elem()
}

// Put stores a value that already has the field's Go type.
func (f *Field) Put(target, value any) {
	f.place(target).Set(reflect.ValueOf(value))
}

// Clear unsets the field.
func (f *Field) Clear(target any) {
	if f.Defined {
		target.(step.Defined).Ignore(f.Name)
		return
	}
	reflect.ValueOf(target).Elem().FieldByIndex(f.index).SetZero()
}

// Set stores a value from Convert that is not null. What is unknown is stored
// as the zero value. References need Put.
func (f *Field) Set(target any, value cty.Value) {
	if f.Defined {
		target.(step.Defined).SetValue(f.Name, value)
		return
	}
	field := f.place(target)
	switch pointer := field.Addr().Interface().(type) {
	case *cty.Value:
		*pointer = value
	case *step.Text:
		*pointer = step.Text{Value: Text(value), Secret: secret.In(value)}
	default:
		if plain, _ := value.Unmark(); plain.IsKnown() {
			f.setKnown(field, plain)
		}
	}
}

func (f *Field) setKnown(field reflect.Value, value cty.Value) {
	switch f.Type {
	case Bool:
		field.SetBool(value.True())
	case Number:
		number, _ := whole(value)
		field.SetInt(number)
	case Duration:
		duration, _ := time.ParseDuration(value.AsString()) // Convert has checked it
		field.SetInt(int64(duration))
	case Perms:
		bits, _ := strconv.ParseUint(value.AsString(), 8, 12) // likewise
		field.SetUint(bits)
	case List:
		field.Set(reflect.ValueOf(Texts(value)))
	case Block:
		for key, attribute := range value.Elements() {
			f.Block.Field(key.AsString()).Set(field.Addr().Interface(), attribute)
		}
	case Map:
		field.Set(reflect.ValueOf(TextMap(value)))
	default:
		field.SetString(Text(value))
	}
}

// TextMap is Text for a known map of strings.
func TextMap(value cty.Value) map[string]string {
	plain, _ := value.Unmark()
	entries := make(map[string]string, plain.LengthInt())
	for key, entry := range plain.Elements() {
		entries[Text(key)] = Text(entry)
	}
	return entries
}

// Text returns the bytes that a string stands for, without its marks, or "" if it is unknown.
func Text(value cty.Value) string {
	if plain, _ := value.Unmark(); plain.IsKnown() {
		return rawtext.Unescape(plain.AsString())
	}
	return ""
}

// StringOf is the inverse of Text.
func StringOf(raw string) cty.Value { return cty.StringVal(rawtext.Escape(raw)) }

// Texts is Text for each item of a known list.
func Texts(value cty.Value) []string {
	plain, _ := value.Unmark()
	texts := make([]string, 0, plain.LengthInt())
	for _, item := range plain.Elements() {
		texts = append(texts, Text(item))
	}
	return texts
}

// Equal reports whether the field is the same in two structs.
func (f *Field) Equal(a, b any) bool {
	if f.Defined {
		first, _ := a.(step.Defined).Value(f.Name).UnmarkDeep()
		second, _ := b.(step.Defined).Value(f.Name).UnmarkDeep()
		return first.RawEquals(second)
	}
	first := reflect.ValueOf(a).Elem().FieldByIndex(f.index)
	second := reflect.ValueOf(b).Elem().FieldByIndex(f.index)
	if f.Type != Any || first.IsZero() || second.IsZero() {
		return reflect.DeepEqual(first.Interface(), second.Interface())
	}
	firstValue, _ := reflect.TypeAssert[cty.Value](reflect.Indirect(first))
	secondValue, _ := reflect.TypeAssert[cty.Value](reflect.Indirect(second))
	return doubt.Strip(firstValue).RawEquals(doubt.Strip(secondValue))
}
