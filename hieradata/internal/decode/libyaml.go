package decode

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Each rewrite parses the text again, so their total size is limited.
const maxReparsed = 32 << 20

// rewriteForParser returns text with the place of err spelled as the YAML
// specification wants it, if that place is one of three that Puppet's libyaml
// accepts and our parser does not. Otherwise it returns nil. No line moves.
func rewriteForParser(text []byte, err error) []byte {
	failure, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return nil
	}
	offset := byteOffset(text, failure.Mark.Index)
	for _, r := range []struct{ message, from, to string }{
		{"comment without preceding whitespace", "#", " #"}, // "web"# a comment
		{"cannot start any token", "-", `"-"`},              // [tar, -xf, -]
		{"incompatible YAML document", "%YAML 1.2", "%YAML 1.1"},
	} {
		if rest, found := bytes.CutPrefix(text[offset:], []byte(r.from)); found && strings.Contains(failure.Message, r.message) {
			return slices.Concat(text[:offset], []byte(r.to), rest)
		}
	}
	return nil
}

// byteOffset returns where the character number index starts.
func byteOffset(text []byte, index int) int {
	for offset := range string(text) {
		if index == 0 {
			return offset
		}
		index--
	}
	return len(text)
}
