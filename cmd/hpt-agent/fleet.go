package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hpt-agent/hpt-agent/converge"
)

func (c *cli) fleetCommand() *cobra.Command {
	var query converge.FleetQuery
	var revision string
	var timeout time.Duration
	var display *fleetDisplay
	cmd := &cobra.Command{
		Use:   "fleet [HOST]",
		Short: "Show the hosts that report to a bucket, or wait for a deployment",
		Long: "Show hosts by revision and result, failures by cause, gates, pins, holds, leases, drift and silent hosts,\n" +
			"from the reports in a bucket. With HOST, show all that one host has reported.\n" +
			"With --wait, end with 0 once a revision or a descendant is on every host, and with 1 if it\n" +
			"fails or time runs out. It needs no agent config and no root; keys come from the environment.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, hosts []string) error {
			display.hosts = hosts
			if err := display.check(c.json); err != nil {
				return err
			}
			switch wait := cmd.Flags().Changed("wait"); {
			case timeout < 0 || query.SilentAfter < 0:
				return errors.New("--timeout and --silent-after cannot be negative")
			case wait:
				return c.awaitDeployment(cmd.Context(), query, revision, timeout)
			case timeout > 0:
				return errors.New("--timeout limits a wait; add --wait REV")
			}
			return c.showFleet(cmd.Context(), query, display)
		},
	}
	shared, flags := cmd.PersistentFlags(), cmd.Flags()
	shared.StringVar(&query.Bucket, "bucket", "", "read the reports in s3://BUCKET/PREFIX or file:///FOLDER (`URL`); by default the agent config's")
	display = addDisplayFlags(flags)
	addEndpointFlags(shared, &query.Endpoint, &query.Region)
	flags.StringVar(&revision, "wait", "", "wait until the revision with this ID (`REV`) is deployed or has failed")
	flags.StringVar(&query.Ring, "ring", "", "show or await only the hosts of `RING`")
	flags.DurationVar(&timeout, "timeout", 0, "stop waiting after `DURATION`, and fail; by default never")
	flags.DurationVar(&query.SilentAfter, "silent-after", 0, "take a host for silent when its report is older than `DURATION`; by default 2h15m")
	cmd.AddCommand(c.forgetCommand(&query), c.haltCommand(&query), c.proceedCommand(&query))
	cmd.AddCommand(c.fleetReleaseCommand(&query))
	return cmd
}

func addEndpointFlags(flags *pflag.FlagSet, endpoint, region *string) {
	flags.StringVar(endpoint, "endpoint", "", "reach the bucket at this `HOST` or URL, if it is not Amazon's")
	flags.StringVar(region, "region", "", "the bucket's `REGION`")
}
