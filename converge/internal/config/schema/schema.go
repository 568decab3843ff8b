// Package schema reads the tags of a struct, as step.Kind describes them, and
// turns values into that struct's fields. It knows no file and no expression.
package schema

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// Type is the type of an attribute, as the reference names it.
type Type string

// The types.
const (
	String    Type = "string"
	Bool      Type = "bool"
	Number    Type = "number"
	Duration  Type = "duration"
	List      Type = "list of strings"
	Map       Type = "map of strings"
	Any       Type = "any"
	Perms     Type = "perms"
	Template  Type = "template"
	TextOrRef Type = "text or reference"
	Ref       Type = "reference"
	Block     Type = "block"
	Address   Type = "address"
)

// A Field is one attribute. See step.Kind for what the options mean.
type Field struct {
	Name    string
	Type    Type
	Doc     string
	Default string
	Aliases []string
	Enum    []string
	// Alternatives holds the fields of this one's oneof group, itself included.
	Alternatives []*Field
	// Block holds the attributes of a nested block.
	Block *Schema

	// To lists what an address may name.
	To []string
	// IgnoredAs is a further name for ignore_changes.
	IgnoredAs string

	Required, Path, Public, Secret, Script bool
	Label, Unique, Choice, OrPath          bool
	Computed, Optional                     bool
	// Nullable marks a value that is only passed on, so that it may be null in the data.
	Nullable bool
	// Spelled marks a value of any type that keeps its doubts.
	Spelled bool
	// Repeated marks a slice of blocks, and Located a step.Located.
	Repeated, Located bool
	// Defined marks an attribute of a step.Defined, which has no struct field. Its numbers need not be whole.
	Defined bool

	group string
	index []int
}

// A Schema is the attributes of a struct, in the order of its fields.
type Schema struct {
	Fields []*Field
	// Label is the field that a block's label sets, if there is one.
	Label  *Field
	byName map[string]*Field
}

// Of returns the schema of the struct that target points to. A wrong tag is a
// fault in the program, so it panics.
func Of(target any) *Schema {
	var fields []*Field
	for _, declared := range reflect.VisibleFields(reflect.TypeOf(target).Elem()) {
		if _, tagged := declared.Tag.Lookup("hpt"); tagged {
			fields = append(fields, newField(declared))
		}
	}
	for _, field := range fields {
		for _, other := range fields {
			if field.group != "" && other.group == field.group {
				field.Alternatives = append(field.Alternatives, other)
			}
		}
	}
	return Join(fields)
}

// Join returns a schema for looking up fields of several structs. The first to
// use a name keeps it, and a name wins over an alias.
func Join(lists ...[]*Field) *Schema {
	s := &Schema{Fields: slices.Concat(lists...), byName: map[string]*Field{}}
	for _, field := range slices.Backward(s.Fields) {
		for _, alias := range field.Aliases {
			s.byName[alias] = field
		}
	}
	for _, field := range slices.Backward(s.Fields) {
		if s.byName[field.Name] = field; field.Label {
			s.Label = field
		}
	}
	return s
}

// Field returns the field with this name or alias, or nil.
func (s *Schema) Field(name string) *Field { return s.byName[name] }

// Names returns the names of the fields.
func (s *Schema) Names() []string { return Names(s.Fields) }

// Names returns the names of fields, each once.
func Names(fields []*Field) []string {
	names := make([]string, 0, len(fields))
	for _, field := range fields {
		if !slices.Contains(names, field.Name) {
			names = append(names, field.Name)
		}
	}
	return names
}

func newField(declared reflect.StructField) *Field {
	options := strings.Split(declared.Tag.Get("hpt"), ",")
	field := &Field{
		Name:      options[0],
		Type:      typeOf(declared.Type),
		Doc:       declared.Tag.Get("doc"),
		Default:   declared.Tag.Get("default"),
		Aliases:   splitTag(declared.Tag.Get("alias")),
		Enum:      splitTag(declared.Tag.Get("enum")),
		To:        splitTag(declared.Tag.Get("to")),
		IgnoredAs: declared.Tag.Get("ignore"),
		index:     declared.Index,
	}
	inner := declared.Type
	if inner.Kind() == reflect.Pointer || inner.Kind() == reflect.Slice {
		inner = inner.Elem()
	}
	field.Located = inner == reflect.TypeFor[step.Located]()
	if field.Type == Block {
		field.Block, field.Repeated = Of(reflect.New(inner).Interface()), declared.Type.Kind() == reflect.Slice
	}
	flags := map[string]*bool{
		"required": &field.Required, "path": &field.Path, "public": &field.Public,
		"secret": &field.Secret, "script": &field.Script,
		"label": &field.Label, "unique": &field.Unique, "choice": &field.Choice,
		"orpath": &field.OrPath, "computed": &field.Computed, "optional": &field.Optional,
		"nullable": &field.Nullable, "spelled": &field.Spelled,
	}
	for _, option := range options[1:] {
		if group, ok := strings.CutPrefix(option, "oneof="); ok {
			field.group = group
		} else if flag, ok := flags[option]; ok {
			*flag = true
		} else {
			panic(fmt.Sprintf("attribute %s has the unknown option %q", field.Name, option))
		}
	}
	return field
}

func splitTag(tag string) []string {
	if tag == "" {
		return nil
	}
	return strings.Split(tag, ",")
}

func typeOf(t reflect.Type) Type {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch t {
	case reflect.TypeFor[time.Duration]():
		return Duration
	case reflect.TypeFor[[]string]():
		return List
	case reflect.TypeFor[map[string]string]():
		return Map
	case reflect.TypeFor[cty.Value]():
		return Any
	case reflect.TypeFor[step.Text](), reflect.TypeFor[step.Located]():
		return String
	case reflect.TypeFor[step.Reference]():
		return Address
	case reflect.TypeFor[step.Perms]():
		return Perms
	case reflect.TypeFor[step.Template]():
		return Template
	case reflect.TypeFor[step.TextOrRef]():
		return TextOrRef
	case reflect.TypeFor[content.Ref]():
		return Ref
	}
	if t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct {
		return Block
	}
	switch t.Kind() {
	case reflect.String:
		return String
	case reflect.Bool:
		return Bool
	case reflect.Int:
		return Number
	case reflect.Struct:
		return Block
	default:
		panic(fmt.Sprintf("an attribute cannot be a %s", t))
	}
}
