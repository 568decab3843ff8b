package step

import (
	"context"
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/proc"
)

// stagedWord is the script's first argument as one word, whether or not it
// stands in double quotes.
const stagedWord = `${1+"$1"}`

// CheckValidator refuses a validate command that could not see the file.
func CheckValidator(command string) error {
	if _, found := validateScript(command); command != "" && !found {
		return Invalid("validate", "the command has no %s, so it would not see the new content; put %s where the file's path goes")
	}
	return nil
}

// Validator returns the WriteOptions.Validate that runs a step's validate command, or nil
// if there is none.
func (h *Host) Validator(ctx context.Context, command string) func(staged string) error {
	if command == "" {
		return nil
	}
	script, _ := validateScript(command)
	return func(staged string) error {
		if _, err := h.Proc.Run(ctx, proc.Command{Script: []byte(script), Argv: []string{staged}}); err != nil {
			return fmt.Errorf("validate did not accept the new content: %w", err)
		}
		return nil
	}
}

// validateScript turns each %s of command into a use of the script's argument,
// so that the path never becomes shell text, and reports whether there was one.
func validateScript(command string) (string, bool) {
	var script strings.Builder
	var quote byte
	found := false
	for rest := command; rest != ""; {
		text, used := rest[:1], 1
		switch c := rest[0]; {
		case strings.HasPrefix(rest, "%%s"):
			text, used = "%s", len("%%s")
		case strings.HasPrefix(rest, "%s"):
			text, used, found = stagedWord, len("%s"), true
			if quote == '\'' {
				text = "'" + stagedWord + "'"
			}
		case c == '\\' && quote != '\'' && len(rest) > 1:
			text, used = rest[:2], 2
		case c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		}
		script.WriteString(text)
		rest = rest[used:]
	}
	return script.String(), found
}
