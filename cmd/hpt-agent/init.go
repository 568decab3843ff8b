package main

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

//go:embed starter
var starter embed.FS

func (c *cli) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a small starter repository",
		Long:  "Write a small starter repository, which converges without root or network. It overwrites nothing.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := append(args, ".")[0]
			schema, _, err := c.agent.Schema(cmd.Context(), "")
			if err != nil {
				return err
			}
			files, err := writeStarter(dir, append(schema, '\n'))
			if err != nil {
				return fmt.Errorf("cannot write the starter repository: %w", err)
			}
			if c.json {
				c.printJSON(map[string][]string{"files": files})
				return nil
			}
			for _, file := range files {
				c.printf("wrote %s\n", file)
			}
			c.printf("\nIt manages one folder, ~/hpt-starter. Next:\n"+
				"  hpt-agent test %[1]s\n  hpt-agent plan %[1]s\n"+
				"  hpt-agent run --once --source %[1]s   # in a git repository, this takes only what is committed\n", dir)
			return nil
		},
	}
}

// writeStarter writes all of the files or, if one of them exists, none.
func writeStarter(dir string, schema []byte) (files []string, err error) {
	tree, err := fs.Sub(starter, "starter")
	if err != nil {
		return nil, err
	}
	err = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		files = append(files, filepath.Join(dir, name))
		return nil
	})
	if err != nil {
		return nil, err
	}
	files = append(files, filepath.Join(dir, schemaFile))
	for _, path := range files {
		if _, err := os.Lstat(path); err == nil {
			return nil, fmt.Errorf("%s exists; name a new folder", path)
		}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		return nil, err
	}
	return files, os.WriteFile(filepath.Join(dir, schemaFile), schema, 0o666)
}
