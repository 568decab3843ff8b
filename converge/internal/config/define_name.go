package config

import (
	"fmt"
	"maps"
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

// checkSameID refuses blocks whose ids differ but make one name, as when each writes
// another part of the id. To merge them would manage a thing that neither means.
func (d *stepDecoder) checkSameID() {
	n := d.node
	if n.kind.Definition == nil {
		return
	}
	var first *part
	for _, p := range n.merged {
		if p.label() != "" || p.idIndexes() == nil {
			continue
		}
		if first == nil {
			first = p
		} else if !maps.Equal(d.values.writtenID(first), d.values.writtenID(p)) {
			d.block.fail(diag.About("id", p.Error(fmt.Sprintf("%s is also the address of another thing, at %s", n.address, first.Pos),
				fmt.Sprintf("Write the same attributes of the id (%s) in both, or give one a label.", strings.Join(n.kind.Definition.ID, ", ")))))
		}
	}
}

func (e *evaluator) writtenID(p *part) map[string]string {
	id := map[string]string{}
	for _, i := range p.idIndexes() {
		if r := e.value(p, i); !r.failed() && !r.value.IsNull() {
			id[p.settings[i].field.Name] = joinID([]cty.Value{r.value})
		}
	}
	return id
}

// isNamedByLabel reports whether the label of a defined kind's step stands for its attribute name.
func (n *node) isNamedByLabel() bool {
	return n.kind.Definition.IsID("name") && slices.ContainsFunc(n.parts, func(p *part) bool { return p.label() != "" })
}
