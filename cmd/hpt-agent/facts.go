package main

import (
	"strings"

	"github.com/spf13/cobra"
)

func (c *cli) factsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "facts [NAME]",
		Short: "Show this host's facts",
		Long:  "Show this host's facts, or one of them, such as os.family. What it prints for all of them is what --facts reads.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, name []string) error {
			facts, err := c.agent.Facts(cmd.Context(), strings.Join(name, ""))
			if err == nil {
				c.printValue(facts)
			}
			return err
		},
	}
}
