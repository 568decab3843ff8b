package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hpt-agent/hpt-agent/internal/testing/golden"
)

func TestCommandReferenceIsCurrent(t *testing.T) {
	root := newCLI().root()
	var page strings.Builder
	page.WriteString("# Commands\n\n<!-- Generated from the commands' own help. -->\n\n" +
		"`hpt-agent FILE...` is short for `apply`, and `hpt-agent completion SHELL` prints a completion script.\n" +
		"Every command takes these flags:\n")
	writeFlags(&page, root.PersistentFlags())
	writeCommands(&page, root)
	golden.Check(t, "../../docs/reference/commands.md", page.String())
}

func writeCommands(page *strings.Builder, parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		about := cmd.Long
		if about == "" {
			about = cmd.Short + "."
		}
		fmt.Fprintf(page, "\n## %s\n\n    %s %s\n\n%s\n", strings.TrimPrefix(cmd.CommandPath(), "hpt-agent "), parent.CommandPath(), cmd.Use, about)
		writeFlags(page, cmd.LocalFlags())
		writeCommands(page, cmd)
	}
}

func writeFlags(page *strings.Builder, flags *pflag.FlagSet) {
	if flags.HasFlags() {
		page.WriteString("\n| Flag | Meaning |\n| --- | --- |\n")
	}
	flags.VisitAll(func(flag *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(flag)
		name := strings.TrimSpace("--" + flag.Name + " " + value)
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		fmt.Fprintf(page, "| `%s` | %s |\n", name, usage)
	})
}
