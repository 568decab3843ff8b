package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/input"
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
}

// field returns the field that a name means in this file, or nil.
func (s *source) field(fields *schema.Schema, name string) *schema.Field {
	field := fields.Field(name)
	if field == nil && s.foldCase {
		return fields.Field(strings.ToLower(name))
	}
	return field
}

// blockSchemas are the attributes of the blocks that are no steps.
type blockSchemas map[string]*schema.Schema

func newBlockSchemas() blockSchemas {
	return blockSchemas{
		"bucket":   schema.Of(&bucketBlock{}),
		"git":      schema.Of(&gitBlock{}),
		"variable": schema.Of(&variableBlock{}),
		"output":   schema.Of(&outputBlock{}),
		"module":   schema.Of(&moduleBlock{}),
		"provider": schema.Of(&providerBlock{}),
		"data":     schema.Of(&dataBlock{}),
	}
}

// source returns the config at ref, or nil if it cannot be used.
func (c *compiler) source(ref content.Ref, at syntax.Pos) *source {
	if cached, ok := c.files[ref]; ok {
		return cached
	}
	c.files[ref] = nil
	name := c.nameOf(ref)
	text, diags := c.readText(ref, at)
	if c.report(diags); diags != nil {
		return nil
	}
	quoted := c.remember(name, text)
	withoutQuery, _, _ := strings.Cut(path.Base(ref.String()), "?")
	file, diags := c.Parsed.parse(name, path.Ext(withoutQuery), text)
	if c.report(diags); file == nil {
		quoted.unparsed, quoted.order = true, c.spent.declarations
		return nil
	}
	s := &source{ref: ref, identity: c.identity(ref), name: name, foldCase: file.FoldCase, bodies: make([]*body, 0, len(file.Blocks))}
	c.bindTopLevel(s, file.Attributes)
	for _, block := range file.Blocks {
		if b := c.bindBlock(&body{Block: block, source: s}); b != nil {
			s.bodies = append(s.bodies, b)
		}
	}
	c.files[ref] = s
	return s
}

// readText reads a config, template or text file, which at asks for.
func (c *compiler) readText(ref content.Ref, at syntax.Pos) ([]byte, hcl.Diagnostics) {
	text, err := c.Content.ReadText(c.ctx, ref)
	if fault, ok := errors.AsType[*input.Error](err); ok {
		return nil, about("", syntax.Pos{File: c.nameOf(ref), Line: fault.Line}.Error(fault.Cause, ""))
	}
	if err != nil {
		return nil, c.unreadable(ref, err, at)
	}
	return text, nil
}

func (c *compiler) unreadable(ref content.Ref, err error, at syntax.Pos) hcl.Diagnostics {
	if !errors.Is(err, fs.ErrNotExist) {
		if fault, ok := errors.AsType[*fs.PathError](err); ok && !ref.Remote() {
			err = fault.Err
		}
		cause := err.Error()
		if !strings.HasPrefix(cause, "cannot ") {
			cause = fmt.Sprintf("cannot read %s: %s", c.nameOf(ref), cause)
		}
		return about("read", at.Error(cause, ""))
	}
	advice := "Check the path. A relative one starts at the file that holds it, and repo:// at the repository's root."
	if at.File == "" {
		advice = "Check the path."
	}
	return absent("read", at.Error(fmt.Sprintf("cannot read %s: it does not exist", c.nameOf(ref)), advice))
}

func (c *compiler) bindTopLevel(s *source, attributes []*syntax.Attribute) {
	for _, attribute := range attributes {
		switch {
		case attribute.Name == "imports" && s.imports != nil:
			c.report(attribute.Error("imports is set twice", "Join the lists."))
		case attribute.Name == "imports":
			s.imports = attribute
		case c.kinds.byName[attribute.Name] != nil && attribute.Expr == nil && schema.IsList(attribute.Value) && attribute.Value.LengthInt() == 0:
			// An empty list of steps, as a generator may write it.
		default:
			if b := c.shorthand(s, attribute); b != nil {
				s.bodies = append(s.bodies, b)
				continue
			}
			names := c.topLevelNames()
			advice := suggest.Or(attribute.Name, names, "Only "+strings.Join(names, " and ")+" can stand outside a block. Put values of your own in locals.")
			c.report(attribute.Error(fmt.Sprintf("unknown top-level attribute %q", attribute.Name), advice))
		}
	}
}

func (c *compiler) bindBlock(b *body) *body {
	switch fields := c.blocks[b.Type]; {
	case b.Type == "terraform":
	case b.Type == "resource":
		return c.bindStep(b)
	case b.Type == "locals":
		c.refuseUnknown(b, nil, schema.Join())
		return b
	case b.Type == "substrate":
		return c.bindSubstrate(b)
	case c.dataKind(b) != nil:
		return c.bindData(b, c.dataKind(b))
	case b.Type == "provider" && b.Labels[0] != "hiera5":
		c.report(b.Error(fmt.Sprintf("unknown provider %q", b.Labels[0]), `The only provider is "hiera5"; steps need none.`))
	case b.Type == "data" && !slices.Contains(dataTypes(), b.Labels[0]):
		c.report(b.Error(fmt.Sprintf("unknown data source %q", b.Labels[0]), suggest.Among(b.Labels[0], slices.Concat(dataTypes(), c.kinds.dataNames))))
		c.excused.add("data."+b.Labels[0], false)
	case fields != nil:
		return c.require(c.bind(b, fields), fields)
	case c.kinds.byName[b.Type] != nil:
		c.report(b.Error(fmt.Sprintf("a %s step is not written this way", b.Type), stepForm(b)))
		c.excused.add(b.Type, false)
	default:
		types := append([]string{"resource", "locals", "variable", "output", "module", "data", "provider", "bucket", "git", "substrate"}, c.kinds.names...)
		c.report(b.Error(fmt.Sprintf("unknown block %q", b.Type), suggest.Among(b.Type, types)))
		if meant := suggest.Closest(b.Type, types); c.kinds.byName[meant] != nil {
			c.excused.add(meant, false)
		} else {
			c.excused.everything = true
		}
	}
	return nil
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

func (c *compiler) bindStep(b *body) *body {
	name := b.Labels[0]
	if b.kind = c.kinds.byName[name]; b.kind != nil {
		return c.bind(b, b.kind.load().all)
	}
	c.report(b.Error(fmt.Sprintf("unknown kind %q", name), suggest.Among(name, c.kinds.names)))
	// What names this step, by either spelling, is no second mistake.
	var stepName string
	if meant := c.kinds.byName[suggest.Closest(name, c.kinds.names)]; meant != nil {
		guess := &body{Block: b.Block, kind: meant}
		for _, attribute := range b.Attributes {
			if field := meant.load().all.Field(attribute.Name); field != nil {
				guess.settings = append(guess.settings, setting{attribute, field})
			}
		}
		stepName = guess.staticName()
		c.excused.add(strings.TrimSuffix(meant.Name+"."+stepName, "."), false)
	}
	c.excused.add(name, false)
	return nil
}
