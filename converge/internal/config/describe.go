package config

import (
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// An AttributeDoc is one row of the reference.
type AttributeDoc struct {
	Name string
	Type string
	// Required, with Alternatives, means that one of them all must be set.
	Required bool
	// Alternatives are the attributes that setting this one drops.
	Alternatives []string
	Default      string
	Aliases      []string
	Enum         []string
	Doc          string
}

// Describe returns the attributes that a kind declares or, for the one that defines
// others, those of a kind block.
func Describe(kind *step.Kind) []AttributeDoc {
	if kind.Define != nil {
		return describe(schema.Of(&step.Definition{}))
	}
	return describe(schema.Of(kind.New()))
}

// DescribeDefined returns the attributes of a kind that a config defines.
func DescribeDefined(definition *step.Definition) []AttributeDoc {
	var docs []AttributeDoc
	for _, a := range definition.Attributes {
		doc := AttributeDoc{Name: a.Name, Type: a.Type, Required: a.Required && a.Default.IsNull(), Enum: a.Enum, Doc: a.Description}
		if fallback, _ := a.Default.UnmarkDeep(); !fallback.IsNull() {
			text, _ := asJSON(fallback) // it has been converted to its type
			doc.Default = strings.Trim(schema.Text(text), `"`)
		}
		if a.Sensitive {
			doc.Type += " (secret)"
		}
		docs = append(docs, doc)
	}
	if definition.Remove != "" {
		docs = append(docs, AttributeDoc{Name: "absent", Type: step.BoolType, Doc: "Remove it."})
	}
	return docs
}

// DescribeSubstrate returns the attributes of one type of substrate.
func DescribeSubstrate(substrate step.Substrate) []AttributeDoc {
	return append(describe(schema.Of(&substrateBlock{})), describe(schema.Of(substrate.New()))...)
}

// DescribeData returns the attributes and results of a kind's data source.
func DescribeData(kind *step.Kind) []AttributeDoc { return describe(schema.Of(kind.Data())) }

// DescribeCommon returns the attributes that every step takes.
func DescribeCommon() []AttributeDoc { return describe(schema.Of(&common{})) }

func describe(of *schema.Schema) []AttributeDoc {
	var docs []AttributeDoc
	for _, field := range of.Fields {
		doc := AttributeDoc{
			Name: field.Name, Type: string(field.Type), Required: field.Required,
			Default: field.Default, Aliases: field.Aliases, Enum: field.Enum, Doc: field.Doc,
		}
		switch {
		case field.Repeated:
			doc.Type = "repeated block"
		case field.Choice:
			doc.Type = "one of these blocks"
		case field.Label:
			doc.Type = "label"
		case field.Type == schema.Address:
			doc.Type = "address of a " + orList(field.To)
		}
		if field.OrPath {
			doc.Type += ", or a path"
		}
		if field.Computed {
			doc.Type += " (result)"
		}
		if field.Alternatives != nil {
			doc.Alternatives = slices.DeleteFunc(schema.Names(field.Alternatives), func(name string) bool { return name == field.Name })
		}
		docs = append(docs, doc)
		if field.Block != nil {
			for _, inner := range describe(field.Block) {
				inner.Name = field.Name + "." + inner.Name
				docs = append(docs, inner)
			}
		}
	}
	return docs
}
