package setting

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

var envDialect = dialect{separator: "=", spell: quoteEnv}

// moreCommands finds a second command or variable after an unquoted value.
var moreCommands = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`;\s|\s(&&|\|\|)\s|[\s;]\w+=`) })

// parseEnv takes the files that a shell, systemd and dotenv libraries read. One that
// holds more than variables must be a valid script.
func parseEnv(text string) (*lineDocument, error) {
	d := newLineDocument(text, envDialect)
	isScript := false
	for start, number := 0, 1; start < len(text); {
		from, end := skipSpace(text, start), nextLine(text, start)
		if rest, ok := strings.CutPrefix(text[from:end], "export "); ok {
			from = skipSpace(text, end-len(rest))
		}
		nameTo := from + nameLength(text[from:end])
		if equals := skipSpace(text, nameTo); nameTo > from && strings.HasPrefix(text[equals:], "=") {
			a := &assignment{name: text[from:nameTo], nameFrom: from, nameTo: nameTo, from: equals + 1, line: number}
			if err := a.readEnvValue(text); err != nil {
				return nil, fmt.Errorf("line %d: %w", number, err)
			}
			d.add(a)
			end = a.end
		} else if line := strings.TrimSpace(text[from:end]); line != "" && line[0] != '#' && line[0] != ';' {
			isScript = true
		}
		start, number = end, number+strings.Count(text[start:end], "\n")
	}
	if !isScript {
		return d, nil
	}
	for _, a := range d.assignments {
		if indentAt(text, a.start) != "" {
			a.entangled = "is indented in a script, and so may be set only on some condition"
		}
	}
	return d, checkScript(text)
}

func checkScript(text string) error {
	const most = 256 << 10 // the parser recurses
	if len(text) > most {
		return errors.New("it holds more than variables, and is too large to be checked as a script")
	}
	_, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if fault, ok := errors.AsType[syntax.ParseError](err); ok {
		return fmt.Errorf("line %d is no NAME=value, comment or valid command", fault.Pos.Line())
	}
	return err
}

// readEnvValue finds the end and the meaning of the value that begins at a.from.
func (a *assignment) readEnvValue(text string) error {
	if at := skipSpace(text, a.from); at < lineEnd(text, at) && text[at] != '#' {
		a.from = at
	}
	var meaning strings.Builder
	at, isText := a.from, true
	for at < len(text) && (text[at] == '"' || text[at] == '\'') {
		end := closingQuote(text, at, text[at] == '"')
		if end < 0 {
			return errors.New("a quote is not closed")
		}
		inner := text[at+1 : end-1]
		if text[at] == '"' {
			isText = isText && !strings.ContainsAny(withoutEscapes.Replace(inner), "$`")
			inner = unescaper.Replace(inner)
		}
		meaning.WriteString(inner)
		at = end
	}
	rest := text[at:lineEnd(text, at)]
	rest = strings.TrimRight(rest[:commentStart(rest, "#")], " \t")
	switch {
	case endsInBackslash(rest):
		a.entangled = "goes on in the next line"
	case !isPlainWord(rest) && moreCommands().MatchString(rest):
		a.entangled = "shares its line with another command"
	}
	a.to, a.meaning = at+len(rest), meaning.String()+rest
	if !isText || !isPlainWord(rest) {
		a.meaning = "\x00" + text[a.from:a.to] // a shell would expand it, so it equals no value
	}
	return nil
}

var (
	escaper        = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")
	unescaper      = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`", "\\\n", "")
	withoutEscapes = strings.NewReplacer(`\\`, "", `\$`, "", "\\`", "")
)

func isPlainWord(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return c <= ' ' || strings.ContainsRune("\"'`\\$&|;<>()#~", c) })
}

// quoteEnv keeps the old quotes if it can, and otherwise takes the simplest that every reader agrees on.
func quoteEnv(text, old string) string {
	switch {
	case strings.HasPrefix(old, `"`) && escaper.Replace(text) == text, strings.Contains(text, "'"):
		return `"` + escaper.Replace(text) + `"`
	case strings.HasPrefix(old, "'") || !isPlainWord(text):
		return "'" + text + "'"
	}
	return text
}
