package config

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

const (
	maxSlug = 32 // characters
	// digestBytes of the content end a generated name.
	digestBytes = 4
)

// nameUnnamed names steps by their content, in written order. Identical ones
// are numbered from the second on.
func (c *compiler) nameUnnamed() {
	taken := map[desired.Address]int{}
	c.root.eachPart(func(p *part) {
		n := p.node
		if n.address != "" || n.faults != nil || c.halted() {
			return
		}
		if when := c.when(p); when.failed() || isOff(when) {
			return
		}
		name := c.contentName(n)
		first := p.module.address(p.kind, name)
		if taken[first]++; taken[first] > 1 {
			name = fmt.Sprintf("%s-%d", name, taken[first])
		}
		c.join(p, name, nil)
		p.node.name = ""
	})
}

// contentName returns the first words of the step and a digest of all that it
// sets. Secrets count for nothing, so the name is the same without their keys.
func (c *compiler) contentName(n *node) string {
	if c.isSensitive(n) {
		return "sensitive"
	}
	digest := sha256.New()
	var slug string
	for _, field := range n.kind.own.Fields {
		chosen := c.choose(n, field)
		if !chosen.isSet() {
			continue
		}
		var encoded []byte
		if value := chosen.value; !secret.In(value) && value.IsWhollyKnown() {
			encoded, _ = ctyjson.SimpleJSONValue{Value: value}.MarshalJSON() // fails only on infinity
			if value.Type() == cty.String && (field.Required || field.Alternatives != nil) {
				slug += " " + firstCommand(value.AsString())
			}
		}
		fmt.Fprintf(digest, "%s=%s\n", field.Name, encoded)
	}
	slug, _, _ = strings.Cut(slug, "://") // a URL may hold a password
	return fmt.Sprintf("%s%x", slugOf(slug), digest.Sum(nil)[:digestBytes])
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
