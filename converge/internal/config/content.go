package config

import (
	"path"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// isReference reports whether value, which may be either, is a reference rather than text.
func isReference(field *schema.Field, value cty.Value) bool {
	if field.Type != schema.TextOrRef {
		return false
	}
	text := schema.Text(value)
	return text != "" && !strings.ContainsFunc(text, unicode.IsSpace)
}

func (f *filler) hostPath(chosen choice) string {
	text := schema.Text(chosen.value)
	switch {
	case text == "" || strings.Contains(text, "\x00"):
		f.fail(chosen.invalid(f.title(), "it is empty or holds a zero byte", "Give a path."))
	case path.IsAbs(text):
	case text[0] == '~' || text[0] == '$':
		f.fail(chosen.invalid(f.title(), "no shell expands "+text[:1]+" here", "Write the whole path."))
	case len(f.Files) == 0:
		f.fail(chosen.invalid(f.title(), "the path is relative", "Start it with /: a repository's steps have no working directory."))
	default:
		return path.Join(f.WorkDir, text)
	}
	return path.Clean(text)
}

// reference resolves an attribute, and reports whether there is content to read.
func (f *filler) reference(chosen choice) (content.Ref, bool) {
	if !chosen.value.IsKnown() {
		return content.Ref{}, false
	}
	text := schema.Text(chosen.value)
	ref, err := f.Content.Resolve(chosen.part.source.ref, text)
	blamed := chosen
	digest, pinned := findChoice(f.siblings, "sha256")
	if pinned = pinned && chosen.field.Type != schema.TextOrRef; err == nil && pinned {
		if !digest.value.IsKnown() {
			return ref, false
		}
		blamed = digest
		ref, err = ref.WithSHA256(schema.Text(digest.value))
	}
	if err == nil {
		err = f.Content.Validate(ref)
	}
	var diags hcl.Diagnostics
	if err != nil {
		diags = blamed.invalid(f.title(), err.Error(), "")
	} else if comesWithConfig(ref, text) {
		diags = f.mustExist(ref, chosen.Pos)
	}
	if diags != nil && chosen.field.Secret {
		f.Secrets.AddValue(secret.Mark(chosen.value)) // it may be the secret itself, taken for a path
	}
	f.fail(diags)
	// A template that is read here counts by what it renders.
	if f.Offline && f.self != nil && (chosen.field.Type != schema.Template || !comesWithConfig(ref, text)) {
		f.self.step.Reads = append(f.self.step.Reads, desired.Read{Attribute: chosen.field.Name, Ref: ref, Secret: chosen.field.Secret || secret.In(chosen.value)})
	}
	return ref, diags == nil
}

// noteLocated adds to Step.Reads a text that only the kind knows to be a path,
// and not a key or the name of an image, if it leads to content.
func (f *filler) noteLocated(chosen choice) {
	if !f.Offline || f.self == nil || !chosen.value.IsKnown() {
		return
	}
	text := schema.Text(chosen.value)
	ref, err := f.Content.Resolve(chosen.part.source.ref, text)
	if err != nil || comesWithConfig(ref, text) && f.mustExist(ref, chosen.Pos) != nil {
		return
	}
	if digest, pinned := findChoice(f.siblings, "sha256"); pinned && digest.value.IsKnown() {
		ref.SHA256 = schema.Text(digest.value)
	}
	f.self.step.Reads = append(f.self.step.Reads, desired.Read{Attribute: chosen.field.Name, Ref: ref, Secret: secret.In(chosen.value)})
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
