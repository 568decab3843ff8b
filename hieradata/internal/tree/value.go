// Package tree is the form that data has between a file and a cty.Value. It
// keeps what Hiera needs and cty forgets: the order and type of keys, the
// difference between 1 and 1.0, and where each value was written. It knows no
// file format and no lookup rule.
package tree

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

// Kind is the type of a Value.
type Kind uint8

// The kinds of value.
const (
	Null Kind = iota
	Bool
	Int
	Float
	String
	Symbol // Ruby's :name, which YAML can hold and a lookup cannot return
	List
	Hash
	UnknownString // an encrypted text that was not decrypted
	Unknown       // something computed from one
)

// String names the kind for a message.
func (k Kind) String() string {
	return [...]string{
		"null", "a boolean", "an integer", "a number", "a string", "a symbol",
		"a list", "a hash", "an encrypted string", "an encrypted value",
	}[k]
}

// A File is where values come from.
type File struct {
	Name string
	Rank int // its place in the search, from 0
}

// A Place is a line of a file. The zero Place is for a value that no file holds.
type Place struct {
	File *File
	Line int
}

// Errorf returns an error at p.
func (p Place) Errorf(format string, args ...any) error {
	if p.File == nil {
		return fmt.Errorf(format, args...)
	}
	return &input.Error{File: p.File.Name, Line: p.Line, Cause: fmt.Sprintf(format, args...)}
}

// A Value is shared freely, so it never changes once it is built.
type Value struct {
	Place
	Kind     Kind
	Secret   bool         // also applies to everything inside it
	Verbatim bool         // a string that is never interpolated again
	Text     string       // a scalar as Ruby prints it
	Written  string       // a null, number or boolean as the file spells it, if that is not Text
	Doubt    *doubt.Doubt // why the value is probably not what was meant
	Keys     []*Value     // of a hash
	Items    []*Value     // of a list, or one for each key
	index    map[scalar]int
}

type scalar struct {
	kind Kind
	text string
}

// Hashes up to this size are searched faster than they are indexed.
const smallHash = 8

// Text returns a string with no place.
func Text(s string) *Value { return &Value{Kind: String, Text: s} }

// Integer returns an integer with no place.
func Integer(n int64) *Value { return &Value{Kind: Int, Text: strconv.FormatInt(n, 10)} }

// Known reports whether v itself is known, whatever is inside it.
func (v *Value) Known() bool { return v.Kind != Unknown && v.Kind != UnknownString }

// Empty returns an empty container with the kind, place, secrecy and doubt of v.
func (v *Value) Empty() *Value {
	return &Value{Place: v.Place, Kind: v.Kind, Secret: v.Secret, Doubt: v.Doubt}
}

// WithItems returns a list of items with the place, secrecy and doubt of v.
func (v *Value) WithItems(items []*Value) *Value {
	return &Value{Place: v.Place, Kind: List, Secret: v.Secret, Doubt: v.Doubt, Items: items}
}

// At returns a copy of v with the place p.
func (v *Value) At(p Place) *Value {
	moved := *v
	moved.Place = p
	return &moved
}

// AsSecret returns v as a secret.
func (v *Value) AsSecret() *Value {
	if v.Secret {
		return v
	}
	hidden := *v
	hidden.Secret = true
	return &hidden
}

// Item returns item i, which is a secret if v is.
func (v *Value) Item(i int) *Value {
	if v.Secret {
		return v.Items[i].AsSecret()
	}
	return v.Items[i]
}

// Find returns the position of a key in a hash, or -1.
func (v *Value) Find(kind Kind, text string) int {
	if v.index == nil {
		return slices.IndexFunc(v.Keys, func(key *Value) bool { return key.Kind == kind && key.Text == text })
	}
	if i, ok := v.index[scalar{kind, text}]; ok {
		return i
	}
	return -1
}

// Get returns the value of a string key, or nil.
func (v *Value) Get(key string) *Value {
	if i := v.Find(String, key); i >= 0 {
		return v.Item(i)
	}
	return nil
}

// Set adds to a hash that is being built. A key that is set again keeps its position.
func (v *Value) Set(key, item *Value) {
	v.Secret = v.Secret || key.Secret
	if key.Doubt != nil || key.Written != "" {
		v.Doubt = cmp.Or(v.Doubt, key.ToString().Doubt)
	}
	if i := v.Find(key.Kind, key.Text); i >= 0 {
		v.Keys[i], v.Items[i] = key, item
		return
	}
	v.Keys, v.Items = append(v.Keys, key), append(v.Items, item)
	if len(v.Keys) <= smallHash {
		return
	}
	if v.index == nil {
		v.index = map[scalar]int{}
	}
	for i := len(v.index); i < len(v.Keys); i++ {
		v.index[scalar{v.Keys[i].Kind, v.Keys[i].Text}] = i
	}
}

// SetAll sets every entry of other.
func (v *Value) SetAll(other *Value) {
	v.Secret, v.Doubt = v.Secret || other.Secret, cmp.Or(v.Doubt, other.Doubt)
	for i, key := range other.Keys {
		v.Set(key, other.Items[i])
	}
}

// Identity returns a string that two values share exactly if they are eql? in Ruby.
func (v *Value) Identity() string {
	tag := string(rune('a' + v.Kind))
	if v.Kind != List && v.Kind != Hash {
		return tag + v.Text
	}
	parts := make([]string, len(v.Items))
	for i, item := range v.Items {
		parts[i] = strconv.Quote(item.Identity())
		if v.Kind == Hash {
			parts[i] += strconv.Quote(v.Keys[i].Identity())
		}
	}
	if v.Kind == Hash {
		slices.Sort(parts)
	}
	sum := sha256.Sum256([]byte(strings.Join(parts, "")))
	return tag + string(sum[:])
}
