package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/converge"
)

// A cli is one invocation: its flags, and where it prints.
type cli struct {
	agent            converge.Agent
	vars, set        []string
	json, verbose    bool
	detailedExitCode bool

	out *bufio.Writer
	// width is that of standard output, or 0 if it is no terminal.
	width int
	// paint is for standard output, and paintErr for standard error.
	paint, paintErr palette
}

func newCLI() *cli {
	return &cli{out: bufio.NewWriter(os.Stdout), width: widthOf(os.Stdout), paint: paletteFor(os.Stdout), paintErr: paletteFor(os.Stderr)}
}

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "hpt-agent [FILE...]",
		Short: "Converge this host to the configs in a git repository",
		Long: "hpt-agent pulls a git repository, resolves Hiera data from this host's facts, and runs\n" +
			"idempotent steps until the host has converged. Given config files, it applies them.\n\n" +
			"The packages put the manual in /usr/share/doc/hpt-agent. Start with README.md.",
		Args:                       configFiles,
		PersistentPreRunE:          func(*cobra.Command, []string) error { return c.readVars() },
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
		Version:                    buildVersion(),
		RunE: func(cmd *cobra.Command, files []string) error {
			if len(files) == 0 {
				return cmd.Help()
			}
			return c.apply(cmd, files)
		},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see \"%s --help\"", err, cmd.CommandPath())
	})
	flags := root.PersistentFlags()
	flags.StringVar(&c.agent.ConfigFile, "config", "", "read the agent config from `FILE`")
	flags.StringVar(&c.agent.StateDir, "state-dir", "", "keep state in `DIR`")
	flags.StringVar(&c.agent.Source, "source", "", "pull this git `URL` or folder; no agent config is needed then")
	flags.StringVar(&c.agent.Ref, "ref", "", "follow this branch, tag or commit (`REF`)")
	flags.StringVar(&c.agent.FactsFile, "facts", "", "use the facts or the saved host in `FILE` in place of this host's")
	flags.StringVar(&c.agent.ScopeFile, "scope", "", "add the JSON object in `FILE` to the scope")
	flags.StringArrayVar(&c.set, "set", nil, "put `KEY=VALUE` in the scope, over any other value; may be repeated")
	flags.StringArrayVar(&c.vars, "var", nil, "set a variable (`NAME=VALUE`); may be repeated")
	flags.BoolVar(&c.json, "json", false, "print the result as JSON")
	flags.BoolVarP(&c.verbose, "verbose", "v", false, "also show the steps that needed no change")
	c.addReportFlags(root)
	root.AddCommand(c.runCommand(), c.applyCommand(), c.planCommand(), c.validateCommand(), c.renderCommand(),
		c.lookupCommand(), c.factsCommand(), c.secretCommand(), c.initCommand(), c.versionCommand(),
		c.enrollCommand(), c.statusCommand(), c.historyCommand(), c.pauseCommand(), c.resumeCommand(),
		c.fleetCommand(), c.previewCommand(), c.nodesCommand(), c.importCommand(), c.destroyCommand(), c.outputCommand())
	root.AddCommand(c.pinCommand(), c.unpinCommand(), c.testCommand())
	root.AddCommand(c.schemaCommand(), c.fmtCommand())
	root.AddCommand(packagingCommands()...)
	return root
}

// configFiles tells files to apply from a mistyped command.
func configFiles(root *cobra.Command, args []string) error {
	if len(args) == 0 || slices.Contains([]string{".toml", ".hcl", ".tf", ".json"}, strings.ToLower(filepath.Ext(args[0]))) {
		return nil
	}
	if similar := root.SuggestionsFor(args[0]); len(similar) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %q?", args[0], similar[0])
	}
	return fmt.Errorf("%q is neither a command nor a .toml, .hcl, .tf or .json file; see \"hpt-agent --help\"", args[0])
}

func (c *cli) readVars() (err error) {
	if c.agent.Set, err = readPairs("--set", c.set, nil); err != nil {
		return err
	}
	c.agent.Vars = map[string]string{}
	for i, pair := range c.vars {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return fmt.Errorf("--var number %d is not NAME=VALUE", i+1)
		}
		c.agent.Vars[name] = value
	}
	return nil
}
