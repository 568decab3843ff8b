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

// judge decides whether the staged copy may replace the file.
func (f *File) judge(ctx context.Context, host *step.Host, staged string) error {
	if host.Vet != nil {
		if err := host.Vet(f.Dest, staged); err != nil {
			return err
		}
	}
	if f.Validator == "" {
		return nil
	}
	script, _ := validateScript(f.Validator)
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
