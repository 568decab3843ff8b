package config

import (
	"path"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/secret"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// set stores one of the kind's own attributes, resolving paths and references.
func (d *decoder) set(chosen choice) {
	field, target := chosen.field, d.node.step.Impl
	switch {
	case field.Type == schema.Template:
		field.Put(target, d.template(chosen))
	case field.Type == schema.Ref:
		ref, _ := d.reference(chosen)
		field.Put(target, ref)
	case isReference(field, chosen.value):
		ref, _ := d.reference(chosen)
		field.Put(target, step.TextOrRef{Ref: &ref})
	case field.Type == schema.TextOrRef:
		field.Put(target, step.TextOrRef{Text: schema.Text(chosen.value)})
	case field.Path && field.Type == schema.String && chosen.value.IsKnown():
		field.Set(target, cty.StringVal(d.hostPath(chosen)).WithSameMarks(chosen.value))
	default:
		field.Set(target, chosen.value)
	}
}

// isReference reports whether value, which may be either, is a reference rather than text.
func isReference(field *schema.Field, value cty.Value) bool {
	if field.Type != schema.TextOrRef {
		return false
	}
	text := schema.Text(value)
	return text != "" && !strings.ContainsFunc(text, unicode.IsSpace)
}

func (d *decoder) hostPath(chosen choice) string {
	text := schema.Text(chosen.value)
	switch {
	case text == "" || strings.Contains(text, "\x00"):
		d.fail(chosen.invalid(d.node.title(), "it is empty or holds a zero byte", "Give a path."))
	case path.IsAbs(text):
	case text[0] == '~' || text[0] == '$':
		d.fail(chosen.invalid(d.node.title(), "no shell expands "+text[:1]+" here", "Write the whole path."))
	case len(d.Files) == 0:
		d.fail(chosen.invalid(d.node.title(), "the path is relative", "Start it with /: a repository's steps have no working directory."))
	default:
		return path.Join(d.WorkDir, text)
	}
	return path.Clean(text)
}

// reference resolves an attribute, and reports whether there is content to read.
func (d *decoder) reference(chosen choice) (content.Ref, bool) {
	if !chosen.value.IsKnown() {
		return content.Ref{}, false
	}
	text := schema.Text(chosen.value)
	ref, err := d.Content.Resolve(chosen.part.source.ref, text)
	blamed := chosen
	digest, pinned := d.find("sha256")
	if pinned = pinned && chosen.field.Type != schema.TextOrRef; err == nil && pinned {
		if !digest.value.IsKnown() {
			return ref, false
		}
		blamed = digest
		ref, err = ref.WithSHA256(schema.Text(digest.value))
	}
	if err == nil {
		err = ref.Validate()
	}
	var diags hcl.Diagnostics
	if err != nil {
		diags = blamed.invalid(d.node.title(), err.Error(), "")
	} else if comesWithConfig(ref, text) {
		diags = d.mustExist(ref, chosen.Pos)
	}
	if diags != nil && chosen.field.Secret {
		d.Secrets.AddValue(secret.Mark(chosen.value)) // it may be the secret itself, taken for a path
	}
	d.fail(diags)
	return ref, diags == nil
}

// comesWithConfig reports whether ref, written as text, is in the repository or
// beside a local file. Other content on the host may be made by an earlier step.
func comesWithConfig(ref content.Ref, text string) bool {
	return !ref.Remote() && !path.IsAbs(text)
}

func (c *compiler) mustExist(ref content.Ref, at syntax.Pos) hcl.Diagnostics {
	if c.present[ref] {
		return nil
	}
	if _, err := c.Content.Stat(c.ctx, ref); err != nil {
		return c.unreadable(ref, err, at)
	}
	c.present[ref] = true
	return nil
}
