package config

import (
	"path"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/input"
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

func (bd *blockDecoder) hostPath(chosen choice) string {
	text := schema.Text(chosen.value)
	switch {
	case text == "" || strings.Contains(text, "\x00"):
		bd.fail(chosen.invalid(bd.title(), "it is empty or holds a zero byte", "Give a path."))
	case chosen.Expr == nil && strings.ContainsAny(text, "\u200b\u2060"+input.BOM):
		bd.fail(chosen.invalid(bd.title(), "it holds a zero-width space, probably from pasting", "Type the path again."))
	case path.IsAbs(text):
	case text[0] == '~' || text[0] == '$':
		bd.fail(chosen.invalid(bd.title(), "no shell expands "+text[:1]+" here", "Write the whole path."))
	case len(bd.options.Files) == 0:
		bd.fail(chosen.invalid(bd.title(), "the path is relative", "Start it with /: a repository's steps have no working directory."))
	default:
		return path.Join(bd.options.WorkDir, text)
	}
	return path.Clean(text)
}

// reference resolves an attribute, and reports whether there is content to read.
func (bd *blockDecoder) reference(chosen choice) (content.Ref, bool) {
	if !chosen.value.IsKnown() {
		return content.Ref{}, false
	}
	text := schema.Text(chosen.value)
	ref, err := bd.options.Content.Resolve(chosen.part.source.ref, text)
	reportAt := chosen
	digest, pinned := findChoice(bd.siblings, "sha256")
	if err == nil && pinned {
		if !digest.value.IsKnown() {
			return ref, false
		}
		reportAt = digest
		ref, err = ref.WithSHA256(schema.Text(digest.value))
	}
	if err == nil {
		err = bd.options.Content.Validate(ref)
	}
	if headers, found := findChoice(bd.siblings, "headers"); found && err == nil {
		if headers.value.IsKnown() {
			reportAt = headers
			ref, err = bd.options.Content.WithHeaders(ref, schema.TextMap(headers.value), secret.In(headers.value))
		}
		if err == nil && !headers.value.IsWhollyKnown() {
			return ref, false
		}
	}
	var diags hcl.Diagnostics
	if err != nil {
		diags = reportAt.invalid(bd.title(), err.Error(), "")
	} else if comesWithConfig(ref, text) {
		diags = bd.files.mustExist(ref, chosen.Pos)
	}
	if diags != nil && chosen.field.Secret {
		bd.options.Secrets.AddValue(secret.Mark(chosen.value)) // it may be the secret itself, taken for a path
	}
	if diags == nil && comesWithConfig(ref, text) && !mayBeAbsent(bd.siblings) {
		diags = bd.files.refusePlaceholders(ref, chosen.Pos)
	}
	bd.fail(diags)
	// A template that is read here counts by what it renders.
	if bd.self != nil && (chosen.field.Type != schema.Template || !comesWithConfig(ref, text)) {
		bd.self.step.Reads = append(bd.self.step.Reads, desired.Read{Attribute: chosen.field.Name, Ref: ref, Secret: chosen.field.Secret || secret.In(chosen.value)})
	}
	return ref, diags == nil
}

// mayBeAbsent reports whether the step may remove its thing, and so need no content.
func mayBeAbsent(chosen []choice) bool {
	absent, set := findChoice(chosen, "absent")
	if !set {
		return false
	}
	value, _ := absent.value.Unmark()
	return !value.IsKnown() || value.RawEquals(cty.True)
}

// addLocatedRead adds to Step.Reads a text that only the kind knows to be a path,
// and not a key or the name of an image, if it leads to content.
func (bd *blockDecoder) addLocatedRead(chosen choice) {
	if !bd.options.Offline || bd.self == nil || !chosen.value.IsKnown() {
		return
	}
	text := schema.Text(chosen.value)
	ref, err := bd.options.Content.Resolve(chosen.part.source.ref, text)
	if err != nil || comesWithConfig(ref, text) && bd.files.mustExist(ref, chosen.Pos) != nil {
		return
	}
	if digest, pinned := findChoice(bd.siblings, "sha256"); pinned && digest.value.IsKnown() {
		ref.SHA256 = schema.Text(digest.value)
	}
	bd.self.step.Reads = append(bd.self.step.Reads, desired.Read{Attribute: chosen.field.Name, Ref: ref, Secret: secret.In(chosen.value)})
}

// comesWithConfig reports whether ref, written as text, is in the repository or
// beside a local file. Other content on the host may be made by an earlier step.
func comesWithConfig(ref content.Ref, text string) bool {
	return !ref.Remote() && !path.IsAbs(text)
}
