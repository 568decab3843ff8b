package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/converge"
)

func (c *cli) runCommand() *cobra.Command {
	var once, check bool
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Pull the source and converge this host, now and then on the schedule",
		Long: "Pull the source and converge this host, now and then on the schedule. If the newest revision\n" +
			"cannot be had or compiled, the last one that could is enforced, and the run fails.\n\n" +
			"SIGHUP makes the daemon run now. SIGTERM lets the current step finish and ends it.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c.agent.Version = buildVersion()
			paceCollector()
			if once {
				c.agent.Restart = c.restartCommand
				return c.report(false, func() *converge.Report { return c.agent.RunOnce(cmd.Context()) })
			}
			for _, flag := range []string{"prune", "retry", "full", "only", "diff", "detailed-exitcode"} {
				if cmd.Flags().Changed(flag) {
					return fmt.Errorf("--%s is for one run, not for every run of the daemon; use \"run --once\"", flag)
				}
			}
			if check {
				return c.agent.CheckDaemon(cmd.Context())
			}
			return c.daemon(cmd.Context())
		},
	}
	cmd.Flags().BoolVar(&once, "once", false, "run once and exit")
	cmd.Flags().BoolVar(&c.agent.Prune, "prune", false, "with --once: also make the removals that were held back for confirmation")
	cmd.Flags().BoolVar(&c.agent.Retry, "retry", false, "with --once: try a revision, or the replacement of a virtual machine, again that failed and was undone")
	// A running daemon passes this flag to whatever version replaces it, so it can never go.
	cmd.Flags().BoolVar(&check, "check", false, "only test that a daemon of this version could start and reach its source")
	cmd.MarkFlagsMutuallyExclusive("once", "check")
	c.addReportFlags(cmd)
	return cmd
}
