package decode

import (
	"strings"

	"github.com/hpt-agent/hpt-agent/hieradata/internal/tree"
)

// KeyValue reads name=value lines. Every value is a string, without the space
// and the pair of quotes around it. Blank lines and # lines are skipped.
func KeyValue(file *tree.File, text []byte) (*tree.Value, error) {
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
		hash.Set(tree.Text(name).At(at), tree.Text(Unquote(strings.TrimSpace(value))).At(at))
	}
	return hash, nil
}

// Unquote removes one pair of single or double quotes from around s.
func Unquote(s string) string {
	if len(s) >= 2 && (s[0] == '"' || s[0] == '\'') && s[len(s)-1] == s[0] {
		return s[1 : len(s)-1]
	}
	return s
}
