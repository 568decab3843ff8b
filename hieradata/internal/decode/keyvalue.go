package decode

import (
	"strings"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
)

// KeyValue reads name=value lines that a person wrote. Every value is a string,
// without the space and the pair of quotes around it. Blank lines and # lines
// are skipped. A comment may follow only a quoted value.
func KeyValue(file *tree.File, text []byte) (*tree.Value, error) {
	return keyValue(file, text, withoutComment)
}

// PrintedKeyValue is KeyValue for a program's output, where a # after the name
// is always part of the value.
func PrintedKeyValue(file *tree.File, text []byte) (*tree.Value, error) {
	return keyValue(file, text, func(value string) (string, bool) { return Unquote(value), true })
}

func keyValue(file *tree.File, text []byte, read func(string) (string, bool)) (*tree.Value, error) {
	at := tree.Place{File: file}
	hash := &tree.Value{Place: at, Kind: tree.Hash}
	for line := range strings.Lines(string(text)) {
		at.Line++
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, value, ok := strings.Cut(line, "=")
		if name = strings.TrimSpace(name); !ok || name == "" || strings.ContainsAny(name, " \t") {
			return nil, at.Errorf("the line is not name=value; correct it, or start it with #")
		}
		if err := checkKey(at, name); err != nil {
			return nil, err
		}
		written := strings.TrimSpace(value)
		if value, ok = read(written); !ok {
			return nil, at.Errorf("the # may start a comment or be part of the value; put the value in quotes, or the comment on its own line")
		}
		item := tree.Text(value).At(at)
		if value == written {
			markPasted(item)
		}
		hash.Add(tree.Text(name).At(at), item)
	}
	return hash, nil
}

// withoutComment unquotes a value. It reports false if a # could be either.
func withoutComment(value string) (string, bool) {
	if value != "" && (value[0] == '"' || value[0] == '\'') {
		quoted, rest, closed := strings.Cut(value[1:], value[:1])
		if closed && strings.HasPrefix(strings.TrimSpace(rest), "#") {
			return quoted, true
		}
	}
	if unquoted := Unquote(value); unquoted != value {
		return unquoted, true
	}
	return value, !strings.Contains(value, " #") && !strings.Contains(value, "\t#") && !strings.HasPrefix(value, "# ")
}

// Unquote removes one pair of single or double quotes from around s.
func Unquote(s string) string {
	if len(s) >= 2 && (s[0] == '"' || s[0] == '\'') && s[len(s)-1] == s[0] {
		return s[1 : len(s)-1]
	}
	return s
}
