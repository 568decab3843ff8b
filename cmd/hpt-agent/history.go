package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/converge"
)

const shownPastRuns = 10

func (c *cli) historyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "history [N]",
		Short: "Show the last N runs that changed something or failed",
		Long: "Show the last N runs that changed something or failed, newest first; 10 by default. Runs that\n" +
			"follow each other and do the same are one entry.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			most := shownPastRuns
			if len(args) > 0 {
				if most, err = strconv.Atoi(args[0]); err != nil || most < 1 {
					return fmt.Errorf("%q is no number of runs; write one such as 20", args[0])
				}
			}
			runs, err := c.agent.History()
			if err != nil {
				return err
			}
			if runs = runs[:min(most, len(runs))]; c.json {
				c.printJSON(runs)
				return nil
			}
			if len(runs) == 0 {
				c.printf("No run has changed anything or failed.\n")
			}
			for _, run := range runs {
				c.printPastRun(run)
			}
			return nil
		},
	}
}

func (c *cli) printPastRun(run converge.PastRun) {
	status := c.paint.in(green, run.Status)
	if isFailure(run.Status) {
		status = c.paint.in(red, run.Status)
	}
	c.printf("%s  %-12.12s  %s: %d changed, %d failed", localTime(run.Started), orNone(run.Revision), status, run.Changed, run.Failed)
	if run.Runs > 1 {
		c.printf(" (%d runs, until %s)", run.Runs, localTime(run.LastStarted))
	}
	c.printf("\n")
	if run.RolledBack != "" {
		c.printf("  rolled back %.12s: %s\n", run.RolledBack, oneLine(run.RollbackReason))
	}
	for _, cause := range []string{run.SourceError, run.Error} {
		for line := range strings.Lines(cause) {
			c.printf("  %s\n", strings.TrimSuffix(line, "\n"))
		}
	}
	for _, s := range run.Steps {
		c.printf("  %s\n", strings.TrimSpace(fmt.Sprintf("%-7s %s  %s", s.Result, oneLine(s.Address), oneLine(s.Error))))
	}
	if more := run.Changed + run.Failed - len(run.Steps); more > 0 {
		c.printf("  and %d more\n", more)
	}
}
