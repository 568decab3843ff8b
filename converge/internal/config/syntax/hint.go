package syntax

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

// A hint is the way out for a line that does not parse, if it fits the pattern. No
// hint quotes the line, which may hold a secret.
type hint struct{ pattern, advice string }

const (
	quotedExample   = `'${{ hiera("key") }}'`
	directiveAdvice = "%{ for } and %{ if } are for the text of a template. Repeat a step with for_each, and leave one out with when."
)

var tomlHints = []hint{
	{`^\s*(//|;|/\*)`, "A comment starts with #."},
	{`^\s*(resource|variable|module|locals|output|export|data)\b[^=]*\{\s*$`, "This is HCL: end the file's name in .hcl."},
	{`^\s*(- )?[\w-]+:(\s|$)`, "Write NAME = VALUE, not a colon as in YAML."},
	{`=\s*(True|False|TRUE|FALSE|yes|no|on|off)\s*(#.*)?$`, "Write true or false, in lower case, or put text in quotes."},
	{`=\s*null\s*(#.*)?$`, "TOML has no null: write '${{ null }}'."},
	{`[=\[,]\s*"[^"]*\$\{\{[^}"\\]*"|^\s*"[^"]*\$\{\{[^}"\\]*"`, "The quotes in the expression end the string: put the string in single quotes, as in " + quotedExample + "."},
	{`(^|[=\[,])\s*'[^']*\$\{\{[^}']*'`, "The single quotes in the expression end the string: use double ones there, as in " + quotedExample + "."},
	{`^\s*%\{`, directiveAdvice},
	{`^[^{\[]*=\s*("[^"]*"|'[^']*'|\w+)\s*[,;]\s*$`, "Only the items of a list or an inline table end in a comma."},
}

var hclHints = []hint{
	{`^\s*\[\[?[\w.]+\]\]?\s*$`, "This is TOML: end the file's name in .toml."},
	{`^[^"]*=\s*\$\{`, "Outside a string, an expression has no ${ }: write NAME = var.port."},
	{`=\s*0o[0-7]+`, `Write a mode as 644 or "0644".`},
}

// hintFor looks for a common cause on a line that a parser has refused, and
// returns its way out, or "". Parsers name only the token that they expected.
func hintFor(text []byte, number int, hints []hint) string {
	line := input.Line(text, number)
	if strings.HasPrefix(line, "<<<<<<<") {
		return "The file holds a merge conflict: keep one side, and remove the markers."
	}
	for _, r := range regexp.MustCompile(`"(\\.|[^"\\])*"|'[^']*'|#.*`).ReplaceAllString(line, "") {
		switch {
		case r <= unicode.MaxASCII:
		case unicode.In(r, unicode.Pi, unicode.Pf):
			return "The line has curly quotes, as a word processor makes them: type straight ones."
		case unicode.IsSpace(r) || unicode.Is(unicode.Cf, r):
			return fmt.Sprintf("The line has the invisible character %U, probably from pasting: delete it, or type a plain space.", r)
		}
	}
	for _, h := range hints {
		if regexp.MustCompile(h.pattern).MatchString(line) {
			return h.advice
		}
	}
	return ""
}

// expressionHint is hintFor for what stands between ${{ and }} in TOML.
func expressionHint(text []byte) string {
	// What is in the expression's own strings is text. A quote after a backslash starts none.
	outside := regexp.MustCompile(`\\"|"(\\.|[^"\\])*"`).ReplaceAllStringFunc(string(text), func(found string) string {
		if found == `\"` {
			return found
		}
		return ""
	})
	outside, _, _ = strings.Cut(outside, "\n")
	switch {
	case strings.Contains(outside, `\"`):
		return "In single quotes, a double quote needs no backslash: write " + quotedExample + "."
	case strings.Contains(outside, "'"):
		return "An expression takes only double quotes, so put the single ones around the string: " + quotedExample + ". For a literal ${{, write $${{."
	case strings.Contains(outside, "%{"), strings.HasPrefix(strings.TrimSpace(outside), "for "):
		return `A loop in an expression is [for x in LIST : "text ${x}"], and join() makes one string of that. %{ for } is for the text of a template.`
	case strings.Contains(outside, "${"):
		return "Inside ${{ }}, a name needs no ${ } of its own: write '${{ var.port }}'. For a literal ${{, write $${{."
	}
	return ""
}
