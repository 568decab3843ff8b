package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/input"
)

func readEnv(path string) (map[string]string, error) {
	text, err := readText(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the agent's variables: %w", err)
	}
	return parseEnv(path, text)
}

// parseEnv reads NAME=value lines. A value may stand in quotes, and is never
// expanded. Errors do not quote the file, since it holds credentials.
func parseEnv(path string, text []byte) (map[string]string, error) {
	env := map[string]string{}
	for i, line := range strings.Split(string(text), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, value, ok := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !ok || name == "" || strings.ContainsAny(name, " \t") {
			return nil, &input.Error{File: path, Line: i + 1, Cause: "expected NAME=value"}
		}
		if value != "" && (value[0] == '"' || value[0] == '\'') {
			if value, ok = strings.CutSuffix(value[1:], value[:1]); !ok {
				return nil, &input.Error{File: path, Line: i + 1, Cause: "the value's quote is not closed at the end of its line"}
			}
		}
		env[name] = value
	}
	return env, nil
}
