package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"unicode"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

func readEnv(path string) (map[string]string, error) {
	text, err := readText(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the agent's variables: %w", err)
	}
	return parseEnv(path, text)
}

// parseEnv reads NAME=value lines. A value may stand in quotes and be followed by a
// comment, and is never expanded. Errors do not quote the file, since it holds credentials.
func parseEnv(path string, text []byte) (map[string]string, error) {
	env := map[string]string{}
	for i, line := range strings.Split(string(text), "\n") {
		// Files that were joined with cat have a byte-order mark in the middle.
		if line = strings.TrimSpace(strings.TrimLeft(line, " \t\ufeff")); line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		if err := assign(env, line); err != nil {
			return nil, &input.Error{File: path, Line: i + 1, Cause: err.Error()}
		}
	}
	return env, nil
}

func assign(env map[string]string, line string) error {
	left, right, ok := strings.Cut(line, "=")
	words := strings.Fields(left)
	if len(words) == 2 && words[0] == "export" {
		words = words[1:]
	}
	if !ok || len(words) != 1 || strings.ContainsFunc(words[0], isNotInName) {
		return errors.New("expected NAME=value, where NAME has only letters, digits and _")
	}
	quote, value, err := splitValue(right)
	if err != nil {
		return err
	}
	if quote != `'` && refersToVariable(value, words[0], env) {
		return errors.New("variables are not expanded here; write the value out, or put it in single quotes to keep the $")
	}
	if quote != `'` && isCommand(value) {
		return errors.New("commands are not run here; write the value out, or put it in single quotes to keep it as it is")
	}
	env[words[0]] = unescape(quote, value)
	return nil
}

func isNotInName(c rune) bool {
	return c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("_.-", c)
}

// splitValue returns what follows the = without its quotes and its comment. As in a
// shell, # begins a comment only after white space. A quote closes the value only at
// the end of the line or before a comment, so 'it's' needs no escape.
func splitValue(text string) (quote, value string, err error) {
	value = strings.TrimSpace(text)
	switch {
	case strings.IndexAny(value, "“”„‘’") == 0:
		return "", "", errors.New(`the value begins with a typographic quote; type ' or " in its place`)
	case strings.IndexAny(value, `"'`) != 0:
		for at := range text {
			if startsComment(text[at:]) {
				return "", strings.TrimSpace(text[:at]), nil
			}
		}
		return "", value, nil
	}
	quote, value = value[:1], value[1:]
	for at := 0; at < len(value); at++ {
		if rest := value[at+1:]; value[at] == quote[0] && (rest == "" || startsComment(rest)) {
			return quote, value[:at], nil
		}
		if quote == `"` && value[at] == '\\' {
			at++
		}
	}
	return "", "", errors.New("the value's quote is not closed at the end of its line, or before a space and a # comment")
}

func startsComment(text string) bool {
	trimmed := strings.TrimLeftFunc(text, unicode.IsSpace)
	return trimmed != text && strings.HasPrefix(trimmed, "#")
}

// refersToVariable finds ${ANY}, and a $NAME that the file itself sets. Any other $
// is taken for a character of a password.
func refersToVariable(value, name string, env map[string]string) bool {
	if !strings.Contains(value, "$") {
		return false
	}
	for _, match := range regexp.MustCompile(`\\.|\$(\w+)|\$\{[A-Za-z_]\w*\}`).FindAllStringSubmatch(value, -1) {
		if _, isSet := env[match[1]]; isSet || match[1] == name || strings.HasPrefix(match[0], "${") {
			return true
		}
	}
	return false
}

// isCommand reports whether all of a value is a shell's command substitution.
func isCommand(value string) bool {
	return strings.HasPrefix(value, "$(") && strings.HasSuffix(value, ")") ||
		len(value) > 2 && strings.HasPrefix(value, "`") && strings.HasSuffix(value, "`")
}

// unescape undoes the escapes on which shells and systemd agree.
func unescape(quote, value string) string {
	switch quote {
	case `"`:
		return strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`").Replace(value)
	case `'`:
		return strings.ReplaceAll(value, `'\''`, `'`)
	}
	return value
}

// envLiteral spells a value so that parseEnv reads it back.
func envLiteral(value string) string {
	if !strings.Contains(value, `'`) {
		return `'` + value + `'`
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`").Replace(value) + `"`
}
