package config

import (
	"slices"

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

// Describe returns the attributes that a kind declares.
func Describe(kind *step.Kind) []AttributeDoc { return describe(schema.Of(kind.New())) }

// DescribeCommon returns the attributes that every step takes.
func DescribeCommon() []AttributeDoc { return describe(schema.Of(&common{})) }

func describe(of *schema.Schema) []AttributeDoc {
	var docs []AttributeDoc
	for _, field := range of.Fields {
		doc := AttributeDoc{
			Name: field.Name, Type: string(field.Type), Required: field.Required,
			Default: field.Default, Aliases: field.Aliases, Enum: field.Enum, Doc: field.Doc,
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
