package main

import (
	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/converge"
)

func (c *cli) fleetReleaseCommand(query *converge.FleetQuery) *cobra.Command {
	return &cobra.Command{
		Use:   "release HOST",
		Short: "Free the lease of a host that has not come back",
		Long: "Free a host's lease, so that another host of its group may make its disruptive change. The host may\n" +
			"still be down, so first find out why it kept the lease: the next one is likely to fare the same.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, hosts []string) error {
			groups, err := c.agent.ReleaseHost(cmd.Context(), *query, hosts[0])
			if c.json && len(groups) > 0 {
				c.printJSON(struct {
					Released string   `json:"released"`
					Groups   []string `json:"groups"`
				}{hosts[0], groups})
				return err
			}
			for _, group := range groups {
				c.printf("Released the lease of %s in group %s.\n", oneLine(hosts[0]), oneLine(group))
			}
			return err
		},
	}
}
