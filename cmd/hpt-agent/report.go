package main

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/converge"
)

// shownOutputLines is how much of a failed command's output is shown without --verbose.
const shownOutputLines = 20

// stepIndent puts a line under the address of its step.
const stepIndent = "        "

func (c *cli) addReportFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&c.detailedExitCode, "detailed-exitcode", false, "exit with 2 if there were changes and no failure")
	cmd.Flags().StringArrayVar(&c.agent.Only, "only", nil, "run only the steps at `ADDRESS` and what they depend on, and prune nothing; may be repeated")
	cmd.Flags().BoolVar(&c.agent.Full, "full", false, "trust no cache: compile anew, and read every file, also one that has not changed")
	cmd.Flags().BoolVar(&c.agent.Diff, "diff", false, "show how files change, line by line, as plan always does")
}

// report does work while showing its progress, prints how it went, and returns
// the exit status.
func (c *cli) report(plan bool, work func() *converge.Report) error {
	progress := startProgress(&c.agent)
	report := work()
	progress.stop()

	plan = plan || report.ReportOnly
	switch {
	case c.json:
		c.printJSON(report)
	case plan:
		c.printPlan(report.Steps)
	default:
		c.printFailedTry(report.Rollback)
		c.printSteps(report.Steps)
	}
	c.printProblems(report)
	if !c.json {
		if report.Held != nil {
			c.printStep(c.paint.in(cyan, "held   "), oneLine(report.Held.Reason), "")
		}
		c.printRollback(report.Rollback)
		c.printOutputs(report.Outputs)
		c.printCommits(report)
		c.printSummary(report, plan)
	}
	switch {
	case isFailure(report.Status):
		return exitFailed
	case c.detailedExitCode && report.Changed > 0:
		return exitChanges
	}
	return nil
}

func (c *cli) printSteps(steps []converge.StepReport) {
	for _, s := range steps {
		colour := yellow
		switch s.Result {
		case "ok", "skipped":
			if colour = faint; !c.verbose {
				continue
			}
		case "failed":
			colour = red
		case "pending", "held":
			colour = cyan
		default:
		}
		word, detail := string(s.Result), describeChanges(s)
		if s.Result != "failed" && s.Error != "" {
			detail = s.Error
		}
		c.printStep(c.paint.in(colour, fmt.Sprintf("%-7s", word)), oneLine(s.Address), oneLine(detail))
		for _, change := range s.Changes {
			c.printDiff(change.Diff)
		}
	}
}

// printStep keeps to one line, unless a terminal is too narrow for that.
func (c *cli) printStep(result, address, detail string) {
	switch room := c.width - len(stepIndent); {
	case detail == "":
		c.printf("%s %s\n", result, address)
	case room <= 0 || utf8.RuneCountInString(address+"  "+detail) <= room:
		c.printf("%s %s  %s\n", result, address, detail)
	default:
		c.printf("%s %s\n", result, address)
		c.printIndented(detail)
	}
}

// printIndented puts text under a step, and wraps it on a terminal.
func (c *cli) printIndented(text string) {
	lines := []string{text}
	if room := c.width - len(stepIndent); room > 0 {
		lines = wrap(text, room)
	}
	for _, line := range lines {
		c.printf("%s%s\n", stepIndent, line)
	}
}

func describeChanges(s converge.StepReport) string {
	parts := make([]string, len(s.Changes))
	for i, change := range s.Changes {
		parts[i] = describeChange(change)
	}
	if s.Action == "" {
		return ""
	}
	return strings.TrimSpace("(" + s.Action + ") " + strings.Join(parts, ", "))
}

func describeChange(change converge.FieldChange) string {
	if change.From == "" {
		return change.Field + ": " + orNone(change.To)
	}
	return change.Field + ": " + change.From + " -> " + orNone(change.To)
}

func orNone(value string) string {
	if value == "" {
		return "none"
	}
	return value
}

func (c *cli) printDiff(diff string) {
	for line := range strings.Lines(diff) {
		line = strings.TrimSuffix(line, "\n")
		switch {
		case strings.HasPrefix(line, "+"):
			line = c.paint.in(green, line)
		case strings.HasPrefix(line, "-"):
			line = c.paint.in(red, line)
		}
		c.printf("%s%s\n", stepIndent, line)
	}
}

func (c *cli) printProblems(report *converge.Report) {
	c.printDiagnostics(report.Diagnostics)
	c.printWarnings(report.Warnings)
	if report.Rollback != nil && c.json {
		c.printStepProblems(report.Rollback.Steps)
	}
	c.printStepProblems(report.Steps)
	if report.SourceError != "" {
		c.printError(report.SourceError)
	}
	if report.Error != "" && (c.json || report.Status != converge.RolledBack) {
		c.printError(report.Error)
	}
	if report.Revision != "" && (report.SourceError != "" || hasErrors(report.Diagnostics)) {
		fmt.Fprintf(stderr, "The host stays on revision %.12s.\n", report.Revision)
	}
}

func (c *cli) printStepProblems(steps []converge.StepReport) {
	for _, s := range steps {
		for _, warning := range s.Warnings {
			c.printWarning(s.Address + ": " + warning)
		}
		if s.Result == "failed" {
			c.printError(s.Address + ": " + s.Error + originAndOutput(s, c.verbose))
		}
	}
}

// originAndOutput follows the first line of a step's failure.
func originAndOutput(s converge.StepReport, verbose bool) string {
	return "\n  declared at " + s.Origin + quoteOutput(s.Output, verbose)
}

func quoteOutput(output string, verbose bool) string {
	if output = strings.TrimRight(output, "\n"); output == "" {
		return ""
	}
	lines := strings.Split(output, "\n")
	if cut := len(lines) - shownOutputLines; cut > 0 && !verbose {
		lines = append([]string{fmt.Sprintf("(%d earlier lines; --verbose shows them)", cut)}, lines[cut:]...)
	}
	return "\n  | " + strings.Join(lines, "\n  | ")
}

func (c *cli) printSummary(report *converge.Report, plan bool) {
	if report.Passes == 0 {
		if report.Status == converge.Paused {
			c.printf("%s: nothing was applied. \"hpt-agent resume\" ends the pause.\n", c.paint.in(cyan, "Paused"))
		} else {
			c.printf("%s: nothing was applied.\n", c.paint.in(red, "Failed"))
		}
		return
	}
	counts := countResults(report)
	verdict, changed := c.paint.in(green, "Converged"), strconv.Itoa(report.Changed)+" changed"
	if plan {
		verdict, changed = c.paint.in(cyan, "Planned"), countProspects(report.Steps)
	}
	switch report.Status {
	case converge.Failed:
		verdict = c.paint.in(red, "Failed")
	case converge.RolledBack:
		verdict = c.paint.in(yellow, "Rolled back")
	case converge.Paused:
		verdict = c.paint.in(cyan, "Paused")
	}
	parts := []string{changed, strconv.Itoa(counts["ok"]) + " ok"}
	for _, result := range []string{"pending", "held", "failed", "skipped"} {
		if counts[result] > 0 {
			parts = append(parts, strconv.Itoa(counts[result])+" "+result)
		}
	}
	revision := ""
	if report.Revision != "" {
		revision = " " + atRevision(report)
	}
	c.printf("%s%s: %s in %s.\n", verdict, revision, strings.Join(parts, ", "), took(report.DurationMS))
}
