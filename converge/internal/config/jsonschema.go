package config

import (
	"context"
	"maps"
	"slices"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
)

// JSONSchema describes a TOML config to editors. It has the built-in kinds, the library's
// and, unless options.Content is nil, the repository's. The diagnostics tell of kinds
// that are left out.
func JSONSchema(ctx context.Context, options Options) (*schema.JSON, Diagnostics) {
	options.setDefaults()
	kinds, diagnostics := findKinds(ctx, &options)
	table, parts := newKindTable(options.Kinds), schema.Definitions{}
	top := describeBlocks(table, parts)

	common := map[string]*schema.JSON{}
	for name, attribute := range parts.Attributes("step", table.common) {
		common[name] = parts.Add("step."+name+".value", attribute)
	}
	resources := map[string]*schema.JSON{}
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		// Hosts that share no file may mean different kinds by one name.
		var forms []*schema.JSON
		for _, k := range kinds[name] {
			forms = append(forms, parts.Add(name, describeStep(k, common, parts)))
		}
		one := forms[0]
		if len(forms) > 1 {
			one = &schema.JSON{AnyOf: forms}
		}
		top[name], resources[name] = schema.ListOf(one), labelled(one)
		top[name].Description = kinds[name][0].Doc
	}
	top["resource"] = schema.OneOrList(parts.Add("resource", schema.Table(resources)))

	root := schema.TableInAnyCase(top)
	root.Dialect, root.Description, root.Definitions = "http://json-schema.org/draft-07/schema#", "A config of hpt-agent, in TOML.", parts
	return root, diagnostics
}

func describeStep(k *kind, common map[string]*schema.JSON, parts schema.Definitions) *schema.JSON {
	attributes := maps.Clone(common)
	maps.Copy(attributes, parts.Attributes(k.Name, k.load().own))
	if k.Definition != nil {
		for _, doc := range DescribeDefined(k.Definition) {
			attributes[doc.Name].Description = doc.Doc
		}
	}
	described := schema.TableInAnyCase(attributes)
	described.Description = k.Doc
	return described
}

// describeBlocks returns all that may stand at the top of a file, steps aside.
func describeBlocks(table *kindTable, parts schema.Definitions) map[string]*schema.JSON {
	block := func(name string, fields *schema.Schema) *schema.JSON {
		return parts.Add(name, schema.TableInAnyCase(parts.Attributes(name, fields)))
	}
	lists := []*schema.Field{{Name: "imports", Type: schema.List, Doc: "Configs that load before this one."}}
	for name, kindName := range table.shorthands {
		lists = append(lists, &schema.Field{Name: name, Type: schema.List, Doc: "Names that each stand for a " + kindName + " step."})
	}
	top := parts.Attributes("", schema.Join(lists))
	top["terraform"] = &schema.JSON{Description: "Ignored."}
	top["locals"] = schema.OneOrList(&schema.JSON{Types: []string{"object"}})
	for _, name := range []string{"variable", "output", "export", "bucket", "git"} {
		top[name] = labelled(block(name, table.blocks[name]))
	}
	top["kind"] = labelled(block("kind", table.definitionFields()))
	// The other attributes of a call set the module's variables.
	top["module"] = labelled(parts.Add("module", &schema.JSON{Types: []string{"object"}, Properties: parts.Attributes("module", table.blocks["module"])}))

	providers := map[string]*schema.JSON{"hiera5": schema.OneOrList(block("provider.hiera5", table.blocks["provider"]))}
	sources, substrates := map[string]*schema.JSON{}, map[string]*schema.JSON{}
	lookup := labelled(block("data.hiera5", table.blocks["data"]))
	for _, name := range dataTypes() {
		sources[name] = lookup
	}
	for _, name := range table.dataNames {
		sources[name] = labelled(block("data."+name, dataFields(table.byName[name])))
	}
	for name, declared := range table.substrates {
		substrates[name] = schema.OneOrList(block("substrate."+name, schema.Join(schema.Of(&substrateBlock{}).Fields, schema.Of(declared.New()).Fields)))
	}
	for name, types := range map[string]map[string]*schema.JSON{"provider": providers, "data": sources, "substrate": substrates} {
		top[name] = schema.OneOrList(parts.Add(name, schema.Table(types)))
	}
	return top
}

// labelled describes blocks under their labels. A list may stand at either level.
func labelled(block *schema.JSON) *schema.JSON {
	return schema.OneOrList(schema.Labelled(schema.OneOrList(block)))
}
