package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/converge"
)

const (
	shownPastRuns = 10
	// shownPastSteps is how many steps of a run are shown without --verbose.
	shownPastSteps = 20
)

func (c *cli) historyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "history [N]",
		Short: "Show the last N runs that changed something or failed",
		Long: "Show the last N runs that changed something or failed, newest first; 10 by default. Runs that\n" +
			"follow each other and do the same are one entry. --verbose adds each change, also those of a\n" +
			"revision that was rolled back, and what failed steps printed.",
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
	switch {
	case run.Deployed > 0 && run.Repaired > 0:
		c.printf(", deployed and drift repaired")
	case run.Deployed > 0:
		c.printf(", deployed")
	case run.Repaired > 0:
		c.printf(", drift repaired")
	}
	if run.Runs > 1 {
		c.printf(" (%d runs, until %s)", run.Runs, localTime(run.LastStarted))
	}
	c.printf("\n")
	if commit := describeCommit(run.Commits, run.Revision, time.Now()); commit != "" {
		c.printf("  commit  %s\n", commit)
	}
	if run.RolledBack != "" {
		c.printf("  rolled back %s: %s\n", describeRevision(run.Commits, run.RolledBack, time.Now()), oneLine(run.RollbackReason))
		if c.verbose {
			c.printPastRollback(run)
		}
	}
	for _, cause := range []string{run.SourceError, run.Error} {
		for line := range strings.Lines(cause) {
			c.printf("  %s\n", strings.TrimSuffix(line, "\n"))
		}
	}
	steps := run.Steps
	if !c.verbose {
		steps = steps[:min(len(steps), shownPastSteps)]
	}
	for _, s := range steps {
		c.printPastStep("  ", s)
	}
	if more := run.Changed + run.Failed - len(steps); more > 0 {
		c.printf("  and %d more\n", more)
	}
}

func (c *cli) printPastRollback(run converge.PastRun) {
	for _, s := range run.RolledBackSteps {
		c.printPastStep("    ", s)
	}
	for _, undone := range run.Undone {
		c.printf("    undone  %s\n", oneLine(undone))
	}
	for _, left := range run.NotUndone {
		c.printf("    not undone: %s\n", oneLine(left))
	}
}

func (c *cli) printPastStep(indent string, s converge.PastStep) {
	detail, evidence := s.Error, ""
	if c.verbose {
		tried := converge.StepReport{Action: s.Action, Origin: s.Origin, Output: s.Output}
		for _, change := range s.Changes {
			tried.Changes = append(tried.Changes, converge.FieldChange{Field: change.Field, From: change.From, To: change.To})
		}
		if detail = cmp.Or(detail, describeChanges(tried)); s.Result == "failed" && s.Origin != "" {
			evidence = strings.ReplaceAll(originAndOutput(tried, true), "\n", "\n"+indent)
		}
	}
	if s.Drift {
		detail = strings.TrimSpace("(drift) " + detail)
	}
	c.printf("%s%s%s\n", indent, strings.TrimSpace(fmt.Sprintf("%-7s %s  %s", s.Result, oneLine(s.Address), oneLine(detail))), evidence)
}
