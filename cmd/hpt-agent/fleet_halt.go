package main

import (
	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/converge"
)

func (c *cli) haltCommand(query *converge.FleetQuery) *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "halt",
		Short: "Stop the rollout: no host behind a gate takes a new revision",
		Long: "Keep every host that waits for a ring on the revision that it has, until \"hpt-agent fleet proceed\". The first\n" +
			"ring still takes what is pushed, and a commit with \"Hpt-Rollout: now\" still reaches every host.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c.agent.Notice = c.printWarning
			halt, err := c.agent.Halt(cmd.Context(), *query, reason)
			switch {
			case err != nil:
			case c.json:
				c.printJSON(map[string]*converge.Halt{"halt": halt})
			default:
				c.printf("Halted%s\nNo host behind a gate takes a new revision until \"hpt-agent fleet proceed\".\n", reasonBy(halt.Reason, halt.By))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "say why, in `TEXT` that status and the fleet show")
	return cmd
}

func (c *cli) proceedCommand(query *converge.FleetQuery) *cobra.Command {
	return &cobra.Command{
		Use:   "proceed",
		Short: "End a halt",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			halt, err := c.agent.Proceed(cmd.Context(), *query)
			switch {
			case err != nil:
			case c.json:
				c.printJSON(map[string]*converge.Halt{"halt": halt})
			case halt == nil:
				c.printf("The rollout was not halted.\n")
			default:
				c.printf("The rollout proceeds. It was halted from %s%s\n", localTime(halt.Since), reasonBy(halt.Reason, halt.By))
			}
			return err
		},
	}
}
