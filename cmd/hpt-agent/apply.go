package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/converge"
)

func (c *cli) applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply FILE...",
		Short: "Converge this host to local files",
		Long:  "Converge this host to local files, loaded in order, with the hiera.yaml beside the first.",
		RunE:  c.apply,
	}
	c.addReportFlags(cmd)
	return cmd
}

func (c *cli) apply(cmd *cobra.Command, files []string) error {
	if len(files) == 0 {
		return errors.New("name the files to apply, or use \"run --once\" to pull the source")
	}
	return c.report(false, func() *converge.Report { return c.agent.Apply(cmd.Context(), files[0], files[1:]...) })
}
