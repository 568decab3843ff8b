package main

import (
	"os"

	"github.com/spf13/cobra"
)

// schemaFile is where init puts the schema. The first line of the starter's site.toml names it.
const schemaFile = "hpt.schema.json"

func (c *cli) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema [DIR]",
		Short: "Print a JSON Schema, with which editors complete and check TOML configs",
		Long: "Print a JSON Schema, with which editors complete and check TOML configs. It has the built-in kinds, the\n" +
			"library's, and those of the repository in DIR or else in the working directory. Save it as " + schemaFile + ".",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			text, warnings, err := c.agent.Schema(cmd.Context(), append(args, workingRepository())[0])
			if err != nil {
				return err
			}
			c.printDiagnostics(warnings)
			c.printf("%s\n", text)
			return nil
		},
	}
}

// workingRepository returns "." if that is a repository, and else "".
func workingRepository() string {
	for _, name := range []string{"site.toml", "site.hcl", "site.hcl.json", "hiera.yaml"} {
		if _, err := os.Lstat(name); err == nil {
			return "."
		}
	}
	return ""
}
