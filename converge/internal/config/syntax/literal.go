package syntax

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
)

// templateSyntax matches what a template would evaluate, and what no shell, log format or
// Hiera interpolation looks like. Its group is the name that an interpolation starts with.
var templateSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`%\{~?\s*(?:for\s+\w+(?:\s*,\s*\w+)?\s+in\s|if\s)|` +
		`\$\{~?\s*((?:facts|scope|trusted|var|local|each|count)\.[a-zA-Z_]|(?:hiera|env|env_optional|file|templatefile)\(")`)
})

// jinjaSyntax matches an expression that lacks its $.
var jinjaSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[^$])\{\{\s*(?:(?:facts|scope|trusted|var|local|each)\.[a-zA-Z_]|hiera\()`)
})

// warnOfTemplate finds template syntax in the literal parts of a TOML string, where it is only
// text. That is no error, since the text may be meant for a program with the same syntax.
func (a *Attribute) warnOfTemplate(raw []byte, literals ...string) hcl.Diagnostics {
	for _, text := range literals {
		if strings.Contains(text, "{{") && jinjaSyntax().MatchString(text) {
			return a.Warning("{{ }} without a $ is plain text in a TOML string",
				`For a value, write ${{ ... }}. If the text is meant as it is, write its first brace as ${{ "{" }}.`)
		}
		if !isTemplate(text) {
			continue
		}
		match := templateSyntax().FindStringSubmatch(text)
		if match == nil {
			continue
		}
		at := a.Pos
		if before, _, found := bytes.Cut(raw, []byte(match[0])); found {
			at.Line += bytes.Count(before, []byte("\n"))
		}
		if match[1] == "" {
			return at.Warning("%{ for } and %{ if } are plain text in a TOML string",
				`Move the text to a file, and name that in template or templatefile(). If the text is meant as it is, write its % as ${{ "%" }}.`)
		}
		form := match[1][:strings.IndexAny(match[1], ".(")+1] + "NAME"
		if strings.Contains(form, "(") {
			form = strings.TrimSuffix(form, "NAME") + "...)"
		}
		return at.Warning(fmt.Sprintf("${%s} is plain text in a TOML string", form),
			fmt.Sprintf(`For its value, write ${{ %s }}. If the text is meant as it is, write ${{ "$" }}{%[1]s}.`, form))
	}
	return nil
}
