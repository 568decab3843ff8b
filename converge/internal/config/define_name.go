package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/internal/rawtext"
)

// isNamedByID reports whether b, unless it has a label, takes its name from the id of a defined kind.
func (k *kind) isNamedByID(b *body) bool {
	return k.Definition != nil && (k.own.Field("name") != nil || b.index("name") < 0)
}

// idIndexes returns the settings that make up the name of such a step, in the order of the id.
func (b *body) idIndexes() (indexes []int) {
	if !b.kind.isNamedByID(b) {
		return nil
	}
	for _, name := range b.kind.Definition.ID {
		if i := b.index(name); i >= 0 {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// staticID returns the name that settings make, if it takes no evaluation, or else "".
func (b *body) staticID(indexes []int) string {
	var values []cty.Value
	for _, i := range indexes {
		if !b.settings[i].isPlainText() {
			return ""
		}
		values = append(values, b.settings[i].Value)
	}
	return joinID(values)
}

func (e *evaluator) nameByID(p *part) (string, hcl.Diagnostics) {
	var values []cty.Value
	for _, name := range p.kind.Definition.ID {
		i := p.index(name)
		if i < 0 {
			continue
		}
		switch r := e.value(p, i); {
		case r.failed():
			return "", r.diags
		case !r.value.IsKnown():
			return "", unchecked(p.settings[i], p.body)
		case !r.value.IsNull():
			values, p.after = append(values, r.value), append(slices.Clip(p.after), r.steps...)
		}
	}
	if name := joinID(values); name != "" {
		return name, nil
	}
	diags := p.Error(fmt.Sprintf("%s needs %s", p.title(), p.kind.Definition.ID[0]), "Set it.")
	if p.hasErrors {
		return "", diag.Secondary(diags)
	}
	return "", diags
}

// joinID quotes a value that would not stay on one line.
func joinID(values []cty.Value) string {
	var words []string
	for _, value := range values {
		value, _ = convert.Convert(value, cty.String) // an id is a string, a number or a bool
		switch word := schema.Text(value); {
		case strings.ContainsFunc(word, unicode.IsControl):
			words = append(words, strconv.Quote(word))
		case word != "":
			words = append(words, rawtext.Printable(word))
		}
	}
	return strings.Join(words, "/")
}

// isNamedByLabel reports whether the label of a defined kind's step stands for its attribute name.
func (n *node) isNamedByLabel() bool {
	return n.kind.Definition.IsID("name") && slices.ContainsFunc(n.parts, func(p *part) bool { return p.label() != "" })
}
