package config

import (
	"fmt"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/content"
)

// A source is a config file, parsed and checked once however many modules use it.
type source struct {
	// identity is the same for every ref that names the file.
	ref, identity content.Ref
	name          string
	foldCase      bool
	// data says that the settings come from Hiera.
	data    bool
	imports *syntax.Attribute
	bodies  []*body
	// emptyLists are top-level lists that are in order only if a kind block has their name.
	emptyLists []*syntax.Attribute
}

// field returns the field that a name means in this file, or nil.
func (s *source) field(fields *schema.Schema, name string) *schema.Field {
	field := fields.Field(name)
	if field == nil && s.foldCase {
		return fields.Field(strings.ToLower(name))
	}
	return field
}

// A body is a block whose attributes have been matched to a schema.
type body struct {
	*syntax.Block
	source   *source
	kind     *kind // of a step
	settings []setting
	// arguments are the attributes of a module call that set its variables.
	arguments []*syntax.Attribute
	// hasErrors says that an attribute was refused, and so may seem to be missing.
	hasErrors bool
	// outer is the block that this one is nested in.
	outer *body
	// isChoice says that its attributes are blocks, of which one is to be chosen.
	isChoice bool
	// isUnknown marks a block of no known type. What to advise depends on the kinds that are defined.
	isUnknown bool
}

type setting struct {
	*syntax.Attribute
	field *schema.Field
}

// isPlainText reports whether s is a string that takes no evaluation and is no secret.
func (s setting) isPlainText() bool {
	return s.Expr == nil && s.Value.Type() == cty.String && !s.Value.IsMarked() && !s.Value.IsNull()
}

// index returns the position in b.settings of the attribute called name, or -1.
func (b *body) index(name string) int {
	for i := range b.settings {
		if b.settings[i].field.Name == name {
			return i
		}
	}
	return -1
}

func (b *body) setting(name string) (setting, bool) {
	if i := b.index(name); i >= 0 {
		return b.settings[i], true
	}
	return setting{}, false
}

// label returns the name that a step has from its block, or "".
func (b *body) label() string {
	if len(b.Labels) < 2 {
		return ""
	}
	return b.Labels[1]
}

// namingIndex returns the setting that names a step without a label, or -1.
func (b *body) namingIndex() int {
	if ids := b.idIndexes(); ids != nil {
		return ids[0]
	}
	if i := b.index("name"); i >= 0 || b.kind.Unnamed {
		return i
	}
	return b.index("dest")
}

// staticName returns a step's name if it takes no evaluation, or else "".
func (b *body) staticName() string {
	if label := b.label(); label != "" {
		return label
	}
	if ids := b.idIndexes(); ids != nil {
		return b.staticID(ids)
	}
	if i := b.namingIndex(); i >= 0 {
		name, q := b.settings[i], b.index(b.kind.Qualifier)
		switch {
		case name.isPlainText() && q < 0:
			return schema.Text(name.Value)
		case name.isPlainText() && b.settings[q].isPlainText():
			return qualified(schema.Text(name.Value), schema.Text(b.settings[q].Value))
		}
	}
	return ""
}

func qualified(name, qualifier string) string {
	if qualifier == "" {
		return name
	}
	return name + "/" + qualifier
}

// title names the block in a message.
func (b *body) title() string {
	if b.outer != nil {
		return b.titleIn(b.outer.title())
	}
	if b.kind == nil {
		return strings.Join(append([]string{b.Type}, b.Labels...), ".")
	}
	if name := b.staticName(); name != "" {
		return b.kind.Name + "." + name
	}
	return "this " + b.kind.Name + " step"
}

// titleIn names a nested block, given the title of the one around it.
func (b *body) titleIn(outer string) string {
	name := b.Type
	if b.outer.isChoice {
		return outer
	}
	for _, s := range b.settings {
		if b.isChoice && len(b.settings) == 1 {
			name += fmt.Sprintf(" %q", s.field.Name)
		} else if s.field.Label && s.isPlainText() {
			name += fmt.Sprintf(" %q", schema.Text(s.Value))
		}
	}
	return name + " of " + outer
}

// frame returns where the expressions of b are evaluated before any module is known.
func (b *body) frame() frame {
	return frame{from: b.source.ref, data: b.source.data, toml: b.source.foldCase, body: b}
}
