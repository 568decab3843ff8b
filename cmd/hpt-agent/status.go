package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/converge"
)

// shownStatusSteps is how many steps status lists without --verbose.
const shownStatusSteps = 10

func (c *cli) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show the revision, the last result, the next run and what is held",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			status, err := c.agent.Status()
			switch {
			case status == nil:
			case c.json:
				c.printJSON(status)
			default:
				c.printStatus(status, time.Now())
			}
			return err
		},
	}
}

func (c *cli) printStatus(s *converge.Status, now time.Time) {
	if s.Revision != "" {
		c.printStatusRow("Revision", fmt.Sprintf("%.12s of %s", s.Revision, s.Source))
	}
	if s.LastRun != nil {
		for _, line := range slices.Backward(describeCommits(s.LastRun, now)) {
			c.printStatusRow("Commit", line)
		}
	}
	if s.ReportOnly {
		c.printStatusRow("Mode", "report: runs only plan")
	}
	if s.LastRun == nil {
		c.printStatusRow("Last run", "none yet in "+s.StateDir)
	} else {
		c.printLastRun(s, now)
	}
	if s.Pin != nil {
		c.printStatusRow("Pinned", describePin(*s.Pin))
	}
	for _, pause := range s.Pauses {
		c.printStatusRow("Paused", describePause(pause))
	}
	c.printStatusRow("Config", s.ConfigError)
	if s.ConfigError != "" && s.Daemon.ConfigError != "" {
		c.printStatusRow("", "The daemon goes on with its earlier config.")
	}
	c.printStatusRow("Exposed", strings.Join(s.Exposed, "\n"))
	if s.Running {
		c.printStatusRow("Now", "a run is in progress")
	}
	if !s.Daemon.Running {
		c.printStatusRow("Daemon", "not running")
		return
	}
	c.printStatusRow("Daemon", fmt.Sprintf("running since %s (pid %d, version %s)", localTime(s.Daemon.Started), s.Daemon.PID, s.Daemon.Version))
	if next := s.Daemon.NextRun; next.After(now) {
		c.printStatusRow("Next run", fmt.Sprintf("%s, in %s (%s)", localTime(next), roughSpan(next.Sub(now)), s.Daemon.Schedule))
	} else {
		c.printStatusRow("Next run", fmt.Sprintf("due since %s (%s)", localTime(next), s.Daemon.Schedule))
	}
}

func (c *cli) printLastRun(s *converge.Status, now time.Time) {
	last := s.LastRun
	c.printStatusRow("Last run", fmt.Sprintf("%s\n%s, %s ago, in %s", runVerdict(last, s.ReportOnly), localTime(last.Started), roughSpan(now.Sub(last.Started)), took(last.DurationMS)))
	if !s.LastSuccess.IsZero() && last.Status != converge.Converged && last.Status != converge.Planned {
		c.printStatusRow("Succeeded", fmt.Sprintf("%s, %s ago", localTime(s.LastSuccess), roughSpan(now.Sub(s.LastSuccess))))
	}
	c.printStatusRow("Source", last.SourceError)
	c.printStatusRow("Error", errorBesideRollback(last))
	c.printStatusRow("Ring", last.Ring)
	if last.Held != nil && last.Held.Kind != "pinned" {
		c.printStatusRow("Held", last.Held.Reason)
	}
	if last.Probation != nil {
		c.printStatusRow("Probation", describeProbation(last.Probation))
	}
	if last.Disruption != nil {
		c.printStatusRow("Disruption", describeDisruption(last.Disruption))
	}
	if last.Rollback != nil {
		c.printStatusRow("Rollback", describeRollback(last.Rollback))
	}
	if last.Status != converge.Paused {
		// The config's error has a row of its own.
		warnings := slices.DeleteFunc(slices.Clone(last.Warnings), func(warning string) bool {
			return s.ConfigError != "" && strings.HasSuffix(warning, s.ConfigError)
		})
		c.printStatusRow("Warnings", strings.Join(warnings, "\n"))
	}
	var failed, others []string
	for _, step := range last.Steps {
		line := strings.TrimSpace(fmt.Sprintf("%s %s  %s", resultWord(step, s.ReportOnly), oneLine(step.Address), oneLine(step.Error)))
		if step.Result == "failed" {
			failed = append(failed, line)
		} else if step.Result != "ok" && (step.Result != "skipped" || c.verbose) {
			others = append(others, line)
		}
	}
	lines := append(failed, others...)
	if more := len(lines) - shownStatusSteps; more > 0 && !c.verbose {
		lines = append(lines[:shownStatusSteps], fmt.Sprintf("(%d more; --verbose shows them)", more))
	}
	c.printStatusRow("Steps", strings.Join(lines, "\n"))
}

// printStatusRow prints nothing for an empty text.
func (c *cli) printStatusRow(label, text string) {
	for line := range strings.Lines(text) {
		c.printf("%s %s\n", c.paint.in(faint, fmt.Sprintf("%-10s", label)), strings.TrimSuffix(line, "\n"))
		label = ""
	}
}
