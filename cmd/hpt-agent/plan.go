package main

import (
	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/converge"
)

func (c *cli) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan [FILE... | DIR]",
		Short: "Show what apply or run would change",
		Long: "Show what apply would change or, with no files, what run would. It changes nothing on the host,\n" +
			"but it does run checks, and the unless and only_if commands of exec steps.\n\n" +
			"DIR is a repository as it stands, with what is not committed. As with files, its plan leaves out\n" +
			"what run would prune or revoke because a step has gone.",
		RunE: func(cmd *cobra.Command, files []string) error {
			c.agent.Version, c.agent.Restart = buildVersion(), c.restartCommand
			return c.report(true, func() *converge.Report { return c.agent.Plan(cmd.Context(), files...) })
		},
	}
	cmd.Flags().BoolVar(&c.agent.Prune, "prune", false, "show what \"run --once --prune\" would do")
	c.addReportFlags(cmd)
	return cmd
}
