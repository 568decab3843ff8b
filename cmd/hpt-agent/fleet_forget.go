package main

import (
	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/converge"
)

func (c *cli) forgetCommand(query *converge.FleetQuery) *cobra.Command {
	var export string
	cmd := &cobra.Command{
		Use:   "forget HOST",
		Short: "Drop the report and the exports of a host that is gone",
		Long:  "Delete a host's report from the bucket, and withdraw its exports. A host that still runs is back within an hour.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, hosts []string) (err error) {
			host := hosts[0]
			done, text := map[string]string{"forgotten": host}, "Forgot "+host
			if cmd.Flags().Changed("export") {
				done["export"], text = export, text+" in the export "+export
				err = c.agent.WithdrawExport(cmd.Context(), *query, host, export)
			} else {
				err = c.agent.ForgetHost(cmd.Context(), *query, host)
			}
			if err != nil {
				return err
			}
			if c.json {
				c.printJSON(done)
			} else {
				c.printf("%s.\n", oneLine(text))
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&export, "export", "", "only withdraw the export `NAME`, even if the bucket has lost the host's value")
	return cmd
}
