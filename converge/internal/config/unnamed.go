package config

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

const (
	maxSlug = 32 // characters
	// digestBytes of the content end a generated name.
	digestBytes = 4
)

// nameUnnamed names steps by their content, in written order. Identical ones
// are numbered from the second on.
func (e *evaluator) nameUnnamed() {
	taken := map[desired.Address]int{}
	e.catalog.root.eachPart(func(p *part) {
		n := p.node
		if n.address != "" || n.nameErrors != nil || e.diags.Halted() {
			return
		}
		if when := e.when(p); when.failed() || isOff(when) {
			return
		}
		words, id := e.contentName(n)
		name, fullName := slugOf(withoutValues(words))+id, slugOf(words)+id
		if e.readsPrivateFile(n) {
			name = id
		}
		first := p.module.address(p.kind, name)
		if taken[first]++; taken[first] > 1 {
			number := fmt.Sprintf("-%d", taken[first])
			name, fullName = name+number, fullName+number
		}
		full := p.module.address(p.kind, fullName)
		if e.catalog.nodes[full] != nil {
			name = fullName // another block overrides the step by that name
		}
		e.catalog.join(p, name, nil)
		if p.node.name = ""; name != fullName {
			p.node.fullAddress, e.catalog.byFullAddress[full] = full, p.node
		}
	})
}

// readsPrivateFile reports whether any of the step's own attributes holds text from one.
func (e *evaluator) readsPrivateFile(n *node) bool {
	return slices.ContainsFunc(n.kind.own.Fields, func(field *schema.Field) bool { return e.choose(n, field).private })
}

// contentName returns the first words of the step and a digest of all that it
// sets. Secrets count for nothing, so the name is the same without their keys.
func (e *evaluator) contentName(n *node) (words, id string) {
	if e.isSensitive(n) {
		return "", "sensitive"
	}
	digest := sha256.New()
	for _, field := range n.kind.own.Fields {
		chosen := e.choose(n, field)
		if !chosen.isSet() {
			continue
		}
		var encoded []byte
		if value := doubt.Strip(chosen.value); !secret.In(value) && value.IsWhollyKnown() {
			encoded, _ = ctyjson.SimpleJSONValue{Value: value}.MarshalJSON() // fails only on infinity
			if value.Type() == cty.String && (field.Required || field.Alternatives != nil) {
				words += " " + firstCommand(value.AsString())
			}
		}
		fmt.Fprintf(digest, "%s=%s\n", field.Name, encoded)
	}
	if before, _, found := strings.Cut(words, "://"); found {
		words = before + ":" // a URL may hold a password
	}
	return words, fmt.Sprintf("%x", digest.Sum(nil)[:digestBytes])
}

// withoutValues drops the words of a command in which passwords are usually found:
// those with =, : or @, the values of options, what is piped or handed to a program's
// standard input, and all that follows a word such as htpasswd or --token.
func withoutValues(command string) string {
	words := shellWords(command)
	var kept []string
	for i := 0; i < len(words); i++ {
		word := words[i]
		holdsValue := strings.ContainsAny(word, "=:@") || strings.Contains(word, "<<<") || word != "-p" && strings.HasPrefix(word, "-p")
		if holdsValue || i > 0 && isValueOf(words[i-1], word) {
			continue
		}
		if kept = append(kept, word); speaksOfSecrets(word) {
			break
		}
		if name := path.Base(word); name == "echo" || name == "printf" || name == "yes" {
			i += 1 + slices.IndexFunc(words[i+1:], func(later string) bool { return strings.Contains(later, "|") })
		}
	}
	return strings.Join(kept, " ")
}

// isValueOf reports whether word may be a secret that the word before it introduces.
func isValueOf(before, word string) bool {
	if strings.HasSuffix(before, "=") || strings.HasSuffix(before, ":") || strings.HasSuffix(before, "<<<") {
		return true
	}
	if !strings.HasPrefix(before, "-") {
		return false
	}
	isPathOrOption := strings.HasPrefix(word, "/") || strings.HasPrefix(word, "-")
	return strings.HasSuffix(before, "key") || len(before) == len("-a") && !isPathOrOption
}

func speaksOfSecrets(word string) bool {
	word = strings.ToLower(word)
	return slices.ContainsFunc([]string{"pass", "secret", "token"}, func(part string) bool { return strings.Contains(word, part) })
}

// shellWords splits a command at the spaces that are not quoted, escaped or in
// brackets, so that PASSWORD="two words" is one word.
func shellWords(command string) []string {
	var quote rune
	var escaped bool
	var depth int
	var words []string
	start := 0
	for at, r := range command {
		switch {
		case escaped:
			escaped = false
		case r == '\\' && quote != '\'':
			escaped = true
		case r == quote:
			quote = 0
		case quote != 0:
		case r == '"' || r == '\'' || r == '`':
			quote = r
		case r == '(' || r == '{':
			depth++
		case r == ')' || r == '}':
			depth = max(depth-1, 0)
		case depth == 0 && (r == ' ' || r == '\t'):
			words, start = append(words, command[start:at]), at+1
		}
	}
	return slices.DeleteFunc(append(words, command[start:]), func(word string) bool { return word == "" })
}

// firstCommand returns the first line that says something.
func firstCommand(script string) string {
	for line := range strings.Lines(script) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' && !strings.HasPrefix(line, "set -") {
			return line
		}
	}
	return ""
}

// slugOf returns the first words of text, each followed by a dash.
func slugOf(text string) string {
	var slug []rune
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		letters := []rune(strings.ToLower(word))
		if len(slug)+len(letters) > maxSlug {
			break
		}
		slug = append(append(slug, letters...), '-')
	}
	return string(slug)
}

// looksGenerated reports whether name holds a digest, as contentName's do.
func looksGenerated(name string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '.' }), func(word string) bool {
		return len(word) == 2*digestBytes && strings.Trim(word, "0123456789abcdef") == ""
	})
}
