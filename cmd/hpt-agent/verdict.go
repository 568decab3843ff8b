package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge"
)

// runVerdict sums a run up in one line.
func runVerdict(report *converge.Report, plan bool) string {
	status := strings.ReplaceAll(cmp.Or(report.Status, "unknown"), "_", " ")
	verdict := strings.ToUpper(status[:1]) + status[1:]
	if report.Revision != "" {
		verdict += " " + atRevision(report)
	}
	if report.Passes == 0 {
		return verdict + ": nothing was applied"
	}
	changed := "changed"
	if plan {
		changed = "to change"
	}
	verdict += fmt.Sprintf(": %d %s", report.Changed, changed)
	counts := countResults(report)
	for _, result := range []string{"held", "failed", "skipped"} {
		if counts[result] > 0 {
			verdict += fmt.Sprintf(", %d %s", counts[result], result)
		}
	}
	return verdict
}

// resultWord does not let a plan's prediction pass for a change.
func resultWord(s converge.StepReport, plan bool) string {
	if plan && (s.Result == "changed" || s.Result == "removed") {
		return "would " + strings.TrimSuffix(string(s.Result), "d")
	}
	return string(s.Result)
}

// errorBesideRollback leaves out an error that only repeats the rollback.
func errorBesideRollback(report *converge.Report) string {
	if report.Status == converge.RolledBack {
		return ""
	}
	return report.Error
}

func describeRollback(back *converge.Rollback) string {
	lines := []string{fmt.Sprintf("%.12s was rolled back at %s: %s", back.Revision, localTime(back.At), back.Reason), back.Next}
	for _, earlier := range back.Earlier {
		lines = append(lines, "also rolled back: "+earlier)
	}
	for _, left := range back.NotUndone {
		lines = append(lines, "not undone: "+left)
	}
	return strings.Join(lines, "\n")
}

func describeProbation(probation *converge.Probation) string {
	outcome := "closes the ring's gate, since rollback is off"
	if probation.Fallback != "" {
		outcome = fmt.Sprintf("goes back to %.12s", probation.Fallback)
	}
	if probation.Waiting {
		return "it starts anew once the change that waits is made; a check or service that fails " + outcome
	}
	return fmt.Sprintf("until the first run after %s; a check or service that fails %s", localTime(probation.Until), outcome)
}

// atRevision follows a verdict. After a rollback, the report's revision is the good one.
func atRevision(report *converge.Report) string {
	if report.Status == converge.RolledBack {
		return fmt.Sprintf("to %.12s", report.Revision)
	}
	return fmt.Sprintf("at %.12s", report.Revision)
}

func countResults(report *converge.Report) map[string]int {
	counts := map[string]int{}
	for _, s := range report.Steps {
		counts[string(s.Result)]++
	}
	return counts
}

func isFailure(status string) bool { return status == converge.Failed || status == converge.RolledBack }
