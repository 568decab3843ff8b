package file

import (
	"context"
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// stagedWord is the script's first argument as one word, whether or not it
// stands in double quotes.
const stagedWord = `${1+"$1"}`

// checkValidator refuses a validate command that could not see the file.
func checkValidator(command string) error {
	if _, found := validateScript(command); command != "" && !found {
		return step.Invalid("validate", "the command has no %s, so it would not see the new content; put %s where the file's path goes")
	}
	return nil
}

// runValidator lets a validate command, if there is one, judge a staged copy.
func runValidator(ctx context.Context, host *step.Host, command, staged string) error {
	if command == "" {
		return nil
	}
	script, _ := validateScript(command)
	if _, err := host.Proc.Run(ctx, proc.Command{Script: []byte(script), Argv: []string{staged}}); err != nil {
		return fmt.Errorf("validate did not accept the new content: %w", err)
	}
	return nil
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
