// Package report is the Report stage. It builds the report of a run from what the other
// stages have returned, and keeps what status, history and the metrics show. No decision
// about the host rests on anything that it writes.
package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/disruption"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/jsonvalue"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
)

const reportFormat = 1

// The statuses of a report.
const (
	Converged = "converged"
	Failed    = "failed"
	Planned   = "planned"
	Paused    = "paused"
	// RolledBack says that the host is well, but on the last good revision,
	// because a newer one failed.
	RolledBack = "rolled_back"
)

// A Report is how a run, an apply or a plan went. It holds no secret.
type Report struct {
	Format int    `json:"format"`
	Host   string `json:"host"`
	// Revision is the one enforced, which after an error may not be the newest.
	Revision string `json:"revision"`
	// Status is Failed if anything went wrong that no rollback put right, the pull included.
	Status      string    `json:"status"`
	SourceError string    `json:"source_error"`
	Error       string    `json:"error"`
	Started     time.Time `json:"started"`
	DurationMS  int64     `json:"duration_ms"`
	Passes      int       `json:"passes"`
	// Changed, Failed and Skipped count steps.
	Changed int                        `json:"changed"`
	Failed  int                        `json:"failed"`
	Skipped int                        `json:"skipped"`
	Outputs map[string]json.RawMessage `json:"outputs"`
	Steps   []engine.StepReport        `json:"steps"`
	// ReportOnly says that mode = "report" made this run a plan, whatever its Status.
	ReportOnly bool `json:"report_only,omitempty"`
	// Rollback is set for as long as the host keeps off a revision that failed.
	Rollback *Rollback `json:"rollback,omitempty"`
	// Probation is set for as long as a failing check or service would count against Revision.
	Probation *Probation `json:"probation,omitempty"`
	// Disruption is set while the host has a lease, or a disruptive change waits or is about to be made.
	Disruption *disruption.Status `json:"disruption,omitempty"`
	// Ring is the host's ring, and Held says why it does not take the newest revision.
	Ring string        `json:"ring,omitempty"`
	Held *rollout.Hold `json:"held,omitempty"`
	// Commits has the subject, author and time of each revision that the report names.
	Commits rollout.Captions `json:"commits,omitempty"`
	// Diagnostics are the compiler's errors and warnings.
	Diagnostics []config.Diagnostic `json:"diagnostics,omitempty"`
	// Warnings are those that belong to no step and no line.
	Warnings []string `json:"warnings,omitempty"`
}

// A Probation says how long a revision that has converged is still watched.
type Probation struct {
	// Until is its earliest end. The first run from then on still judges the revision.
	Until time.Time `json:"until"`
	// Fallback is the revision that the host would go back to. It is empty if rollback is off.
	Fallback string `json:"fallback"`
	// Waiting says that it starts anew once a disruptive change has been made.
	Waiting bool `json:"waiting,omitempty"`
}

// A Rollback says which revision was rolled back, why, and what is left of it.
type Rollback struct {
	Revision string    `json:"revision"`
	At       time.Time `json:"at"`
	// Cause is "health" for a check or a service, "lifeline", or "step".
	Cause  string `json:"cause"`
	Reason string `json:"reason"`
	// Condemned says that the revision is not tried again unless asked for.
	Condemned bool `json:"condemned"`
	// Next says in words when it is tried again.
	Next string `json:"next"`
	// Earlier names each revision before it that failed in its probation too, and why.
	Earlier []string `json:"earlier,omitempty"`
	// Undone names the paths that were put back and the units that were switched back.
	Undone []string `json:"undone"`
	// NotUndone names each change that is still in effect, and why.
	NotUndone []string `json:"not_undone"`
	// Steps are those that changed or failed under the revision. Only the report of
	// the run that tried it has them.
	Steps []engine.StepReport `json:"steps,omitempty"`
}

// New builds the report of a run.
func New(run Run) *Report {
	report := &Report{
		Format: reportFormat, Host: run.Host, Revision: run.Revision, Status: run.Status(),
		SourceError: run.SourceError, Error: run.ErrorText(),
		Started: run.Started.UTC().Truncate(time.Second), DurationMS: run.Duration.Milliseconds(),
		Passes: run.Outcome.Passes, Changed: run.Changed(), Failed: run.Outcome.Count(engine.Failed), Skipped: run.Outcome.Count(engine.Skipped),
		Outputs: outputsOf(run), Steps: run.Outcome.Steps, ReportOnly: run.ReportOnly,
		Disruption: run.Disruption, Ring: run.Ring, Held: run.Held, Commits: run.Commits, Diagnostics: run.Diagnostics, Warnings: run.Warnings,
	}
	if report.Steps == nil {
		report.Steps = []engine.StepReport{}
	}
	if run.AvoidsRevision() {
		report.Rollback = rollbackOf(run)
	}
	if probation, ok := run.Rollback.Probation(); ok && !run.DryRun && run.Revision == run.Rollback.Good.ID {
		until := run.Started.Add(run.Duration + run.ProbationLeft).UTC().Round(time.Second)
		report.Probation = &Probation{Until: until, Fallback: probation.Fallback.ID, Waiting: probation.Waiting}
	}
	return report
}

// Fail adds an error from after the run.
func Fail(report *Report, message string) {
	if report.Error != "" {
		report.Error += "\n"
	}
	report.Error += message
	report.Status = Failed
}

func outputsOf(run Run) map[string]json.RawMessage {
	outputs := map[string]json.RawMessage{}
	if run.Desired != nil {
		for _, output := range run.Desired.Outputs {
			outputs[output.Name] = jsonvalue.Encode(output.Value)
		}
	}
	return outputs
}

func rollbackOf(run Run) *Rollback {
	rejected, summary := run.Rollback.Rejected, run.Rollback.Summary
	shown := &Rollback{
		Revision: rejected.Revision.ID, At: rejected.At, Cause: string(rejected.Cause), Reason: rejected.Reason,
		Condemned: rejected.Condemned, Undone: append([]string{}, summary.Undone...), NotUndone: []string{}, Steps: run.RejectedSteps,
	}
	for _, left := range summary.NotReverted {
		shown.NotUndone = append(shown.NotUndone, left.What+": "+left.Why)
	}
	for _, earlier := range run.Rollback.Earlier {
		shown.Earlier = append(shown.Earlier, fmt.Sprintf("%.12s: %s", earlier.Revision.ID, earlier.Reason))
	}
	switch at := rejected.RetryAt(); {
	case run.Rollback.Phase != rollback.Steady:
		shown.Next = "The next run finishes the rollback."
	case rejected.Condemned:
		shown.Next = `It is not tried again: push a fix, or run "hpt-agent run --once --retry".`
	case rejected.Waiting:
		shown.Next = fmt.Sprintf("The revision before it does no better, so it is tried again as soon as %s passes, or else after %s.",
			strings.Join(run.Rollback.Suspects, " and "), at.Format(time.RFC3339))
	case at.Equal(rejected.At):
		shown.Next = "It is tried again once the source answers."
	default:
		shown.Next = "It is tried again after " + at.Format(time.RFC3339) + "."
	}
	return shown
}
