package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
)

// bindFile fills s from its parsed file.
func (bn *binder) bindFile(s *source, file *syntax.File) {
	s.foldCase, s.bodies = file.FoldCase, make([]*body, 0, len(file.Blocks))
	bn.bindTopLevel(s, file.Attributes)
	for _, block := range file.Blocks {
		if b := bn.bindBlock(&body{Block: block, source: s}); b != nil {
			s.bodies = append(s.bodies, b)
		}
	}
}

func (bn *binder) bindTopLevel(s *source, attributes []*syntax.Attribute) {
	for _, attribute := range attributes {
		switch {
		case attribute.Name == "imports" && s.imports != nil:
			bn.diags.Report(attribute.Error("imports is set twice", "Join the lists."))
		case attribute.Name == "imports":
			s.imports = attribute
		case bn.kinds.shorthands[attribute.Name] != "":
			s.bodies = append(s.bodies, bn.shorthand(s, attribute))
		case attribute.Expr == nil && schema.IsList(attribute.Value) && attribute.Value.LengthInt() == 0:
			s.emptyLists = append(s.emptyLists, attribute) // of steps, as a generator may write it
		default:
			bn.refuseTopLevel(attribute)
		}
	}
}

func (bn *binder) refuseTopLevel(attribute *syntax.Attribute) {
	names := bn.kinds.topLevelNames()
	advice := suggest.Or(attribute.Name, names, "Only "+strings.Join(names, " and ")+" can stand outside a block. Put values of your own in locals.")
	bn.diags.Report(attribute.Error(fmt.Sprintf("unknown top-level attribute %q", attribute.Name), advice))
}

// shorthand returns the step that a top-level list such as packages stands
// for, with one instance for each name.
func (bn *binder) shorthand(s *source, list *syntax.Attribute) *body {
	each := *list
	each.Name = "for_each"
	name := &syntax.Attribute{Pos: list.Pos, EndLine: list.Line, Name: "name"}
	name.Expr, _ = syntax.ParseExpression("each.key", list.Pos) // it is well formed
	labels := []string{bn.kinds.shorthands[list.Name]}
	block := &syntax.Block{Pos: list.Pos, Type: "resource", Labels: labels, Attributes: []*syntax.Attribute{&each, name}}
	return bn.bindStep(&body{Block: block, source: s})
}

func (bn *binder) bindBlock(b *body) *body {
	switch fields := bn.kinds.blocks[b.Type]; {
	case b.Type == "terraform":
	case b.Type == "resource":
		return bn.bindStep(b)
	case b.Type == "locals":
		bn.refuseUnknown(b, nil, schema.Join())
		return b
	case b.Type == "substrate":
		return bn.bindSubstrate(b)
	case bn.kinds.dataKind(b) != nil:
		return bn.bind(b, dataFields(bn.kinds.dataKind(b)))
	case b.Type == "provider" && b.Labels[0] != "hiera5":
		bn.diags.Report(b.Error(fmt.Sprintf("unknown provider %q", b.Labels[0]), `The only provider is "hiera5"; steps need none.`))
	case b.Type == "data" && !slices.Contains(dataTypes(), b.Labels[0]):
		bn.diags.Report(b.Error(fmt.Sprintf("unknown data source %q", b.Labels[0]), suggest.Among(b.Labels[0], slices.Concat(dataTypes(), bn.kinds.dataNames))))
		bn.diags.Suppress("data."+b.Labels[0], false)
	case fields != nil:
		return bn.require(bn.bind(b, fields), fields)
	case b.Type == "kind" && bn.kinds.definer != nil:
		return bn.bind(b, bn.kinds.definitionFields())
	default:
		return &body{Block: b.Block, source: b.source, isUnknown: true}
	}
	return nil
}

func (bn *binder) refuseBlockType(b *body) {
	if bn.kinds.byName[b.Type] != nil {
		bn.diags.Report(b.Error(fmt.Sprintf("a %s step is not written this way", b.Type), stepForm(b)))
		bn.diags.Suppress(b.Type, false)
		return
	}
	types := slices.Concat(blockTypes(), bn.kinds.names)
	bn.diags.Report(b.Error(fmt.Sprintf("unknown block %q", b.Type), suggest.Among(b.Type, types)))
	if meant := suggest.Closest(b.Type, types); bn.kinds.byName[meant] != nil {
		bn.diags.Suppress(meant, false)
	} else {
		bn.diags.SuppressAll()
	}
}

func blockTypes() []string {
	return []string{"resource", "locals", "variable", "output", "export", "module", "data", "provider", "bucket", "git", "substrate", "kind"}
}

func stepForm(b *body) string {
	switch {
	case b.source.foldCase:
		return fmt.Sprintf("Write [[%s]], with double brackets, and its attributes below.", b.Type)
	case strings.HasSuffix(b.File, ".json"):
		return fmt.Sprintf(`Write "resource": {%q: {"NAME": {...}}}.`, b.Type)
	}
	return fmt.Sprintf(`Write resource %q "NAME" { ... }.`, b.Type)
}

// bindStep leaves a step unbound if its kind is not built in. See loader.bindDefined.
func (bn *binder) bindStep(b *body) *body {
	if b.kind = bn.kinds.builtIn(b.Labels[0]); b.kind == nil {
		return b
	}
	return bn.bind(b, b.kind.load().all)
}

func (bn *binder) refuseKind(b *body) {
	name := b.Labels[0]
	advice := suggest.Among(name, bn.kinds.names)
	diags := b.Error(fmt.Sprintf("unknown kind %q", name), advice)
	if k := bn.kinds.byName[name]; k != nil {
		diags[0].Detail = fmt.Sprintf("Only another module has it, from %s. Import that file here too.", k.block.File)
	} else if file := bn.kinds.libraryFileOf(name); file != "" {
		diags[0].Detail = fmt.Sprintf("Add %q to imports.", file)
	} else if bn.diags.SuppressesAll() && suggest.Closest(name, bn.kinds.names) == "" {
		diags = diag.Secondary(diags) // its block may be in what could not be read
	}
	bn.diags.Report(diags)
	// What names this step, by either spelling, is no second mistake.
	var stepName string
	if meant := bn.kinds.byName[suggest.Closest(name, bn.kinds.names)]; meant != nil {
		guess := &body{Block: b.Block, kind: meant}
		for _, attribute := range b.Attributes {
			if field := meant.load().all.Field(attribute.Name); field != nil {
				guess.settings = append(guess.settings, setting{attribute, field})
			}
		}
		stepName = guess.staticName()
		bn.diags.Suppress(strings.TrimSuffix(meant.Name+"."+stepName, "."), false)
	}
	bn.diags.Suppress(name, false)
}

// dataFields returns what can be set in the data source of a kind.
func dataFields(k *kind) *schema.Schema {
	inputs := slices.DeleteFunc(schema.Of(k.Data()).Fields, func(field *schema.Field) bool { return field.Computed && !field.Optional })
	return schema.Join(inputs, schema.Of(&repeatable{}).Fields)
}

func (bn *binder) bindSubstrate(b *body) *body {
	declared := bn.kinds.substrates[b.Labels[0]]
	if declared == nil {
		bn.diags.Report(b.Error(fmt.Sprintf("unknown substrate %q", b.Labels[0]), suggest.Among(b.Labels[0], slices.Sorted(maps.Keys(bn.kinds.substrates)))))
		bn.diags.Suppress("substrate", false)
		return nil
	}
	shared := schema.Of(&substrateBlock{})
	return bn.require(bn.bind(b, schema.Join(shared.Fields, schema.Of(declared.New()).Fields)), shared)
}
