package schema

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// JSON is a JSON Schema of draft 7, with the keywords that describing a TOML config takes.
type JSON struct {
	Dialect     string           `json:"$schema,omitempty"`
	Ref         string           `json:"$ref,omitempty"`
	Description string           `json:"description,omitempty"`
	Types       []string         `json:"type,omitempty"`
	Pattern     string           `json:"pattern,omitempty"`
	Enum        []any            `json:"enum,omitempty"`
	AnyOf       []*JSON          `json:"anyOf,omitempty"`
	Items       *JSON            `json:"items,omitempty"`
	Properties  map[string]*JSON `json:"properties,omitempty"`
	Patterns    map[string]*JSON `json:"patternProperties,omitempty"`
	// Others is a *JSON for the keys that are not listed, or false if there may be none.
	Others      any         `json:"additionalProperties,omitempty"`
	Definitions Definitions `json:"definitions,omitempty"`
}

// Definitions are the parts of a JSON Schema that others refer to, by name.
type Definitions map[string]*JSON

// expression matches a TOML string that is computed, and so may be of any type.
const expression = `\$\{\{`

// Add stores a part under a name, or one like it if that is taken, and returns a reference to it.
func (d Definitions) Add(name string, part *JSON) *JSON {
	name = strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return '_' // a reference is a URL
		}
		return r
	}, name)
	for d[name] != nil {
		name += "_"
	}
	d[name] = part
	return &JSON{Ref: "#/definitions/" + name}
}

// Table describes a table with these keys and no others.
func Table(keys map[string]*JSON) *JSON {
	return &JSON{Types: []string{"object"}, Properties: keys, Others: false}
}

// TableInAnyCase is Table for keys that match without regard to case. Only the values
// of those in lower case are checked.
func TableInAnyCase(keys map[string]*JSON) *JSON {
	var spellings []string
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		var spelling strings.Builder
		for _, r := range name {
			if unicode.IsLower(r) {
				spelling.WriteString("[" + string(r) + string(unicode.ToUpper(r)) + "]")
			} else {
				spelling.WriteString(regexp.QuoteMeta(string(r)))
			}
		}
		spellings = append(spellings, spelling.String())
	}
	table := Table(keys)
	table.Patterns = map[string]*JSON{"^(" + strings.Join(spellings, "|") + ")$": {}}
	return table
}

// Labelled describes a table whose keys are labels.
func Labelled(each *JSON) *JSON { return &JSON{Types: []string{"object"}, Others: each} }

// ListOf describes a list.
func ListOf(each *JSON) *JSON { return &JSON{Types: []string{"array"}, Items: each} }

// OneOrList describes what may also be written as a list of such.
func OneOrList(each *JSON) *JSON { return &JSON{AnyOf: []*JSON{each, ListOf(each)}} }

// Attributes describes each field, under its name and its aliases. None is required, because
// a later file may set it. The parts for nested blocks get names that start with prefix.
func (d Definitions) Attributes(prefix string, fields *Schema) map[string]*JSON {
	keys := map[string]*JSON{}
	for name, field := range fields.byName {
		if name == field.Name {
			keys[name] = d.value(prefix, field)
			keys[name].Description = field.description()
		}
	}
	for name, field := range fields.byName {
		if name != field.Name {
			keys[name] = d.value(prefix+"."+name, field)
			keys[name].Description = "Another name for " + field.Name + "."
		}
	}
	return keys
}

func (f *Field) description() string {
	text := f.Doc
	if f.Required && f.Alternatives != nil {
		text += " One of " + strings.Join(Names(f.Alternatives), ", ") + " is required."
	} else if f.Required && f.Default == "" {
		text += " Required."
	}
	if f.Default != "" {
		text += " Default: " + f.Default + "."
	}
	return strings.TrimSpace(text)
}

// value takes all that Field.Convert does. A pattern applies only to strings.
func (d Definitions) value(prefix string, f *Field) *JSON {
	switch f.Type {
	case Any:
		return &JSON{}
	case Bool:
		return orText("boolean", `true|false`)
	case Number:
		if f.Defined {
			return orText("number", `[+-]?[0-9.]+([eE][+-]?[0-9]+)?`)
		}
		return orText("integer", `[+-]?[0-9]+`)
	case Perms:
		return orText("integer", `(0o)?0*[0-7]{1,4}`)
	case Duration:
		return &JSON{Types: []string{"string"}, Pattern: `^\+?(0|([0-9.]+(ns|us|µs|μs|ms|s|m|h))+)$|` + expression}
	case List:
		return OneOrList(f.text())
	case Map:
		return &JSON{Types: []string{"object", "string"}, Pattern: expression, Others: &JSON{Types: []string{"string", "number", "boolean"}}}
	case Block:
		return d.block(prefix+"."+f.Name, f)
	default:
		return f.text()
	}
}

func orText(jsonType, pattern string) *JSON {
	return &JSON{Types: []string{jsonType, "string"}, Pattern: "^(" + pattern + ")$|" + expression}
}

func computed() *JSON { return &JSON{Types: []string{"string"}, Pattern: expression} }

func (f *Field) text() *JSON {
	if f.Enum == nil {
		return &JSON{Types: []string{"string", "number"}}
	}
	var allowed []any
	for _, text := range slices.Compact(slices.Sorted(slices.Values(f.Enum))) {
		allowed = append(allowed, text)
		if text != "" && strings.Trim(text, "0123456789.") == "" && json.Valid([]byte(text)) {
			allowed = append(allowed, json.Number(text))
		}
	}
	return &JSON{AnyOf: []*JSON{{Enum: allowed}, computed()}}
}

// block takes a table, tables under their labels, an expression, or a list of those.
func (d Definitions) block(name string, f *Field) *JSON {
	forms := []*JSON{d.Add(name, TableInAnyCase(d.Attributes(name, f.Block))), computed()}
	if f.Block.Label != nil {
		forms = append(forms, Labelled(OneOrList(&JSON{AnyOf: slices.Clone(forms)})))
	}
	return &JSON{AnyOf: append(slices.Clone(forms), ListOf(&JSON{AnyOf: forms}))}
}
