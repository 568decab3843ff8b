package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/converge/internal/disruption"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollback"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/state"
)

// A Verdict is what a run says about the revision that it enforced.
type Verdict int

const (
	// Unjudged is for a run that was interrupted, limited to some steps, or only planned.
	Unjudged Verdict = iota
	// Good says that it converged with all checks passing, whatever the pull did.
	Good
	// Bad says that it did not.
	Bad
)

// A Run is what the stages of a run have come to. Its texts hold no secret.
type Run struct {
	Host     string
	Started  time.Time
	Duration time.Duration
	// DryRun says that nothing was changed, and ReportOnly that mode = "report" made it so.
	DryRun, ReportOnly bool

	SourceError string
	// Refused is the revision that SourceError is about, if that is at fault.
	Refused string
	Ring    string
	Held    *rollout.Hold
	// Pin is set if Revision stands in for the host's own.
	Pin     *rollout.Pin
	Commits rollout.Captions

	// Revision is the one that was enforced in the end. Desired, Outcome and Verdict are for it.
	Revision string
	// Desired is nil if nothing compiled.
	Desired *desired.State
	Outcome engine.Outcome
	Verdict Verdict
	// Unwell says that a Bad verdict is for a check or a service.
	Unwell bool

	// Rollback is what the host remembers of its revisions, as the run has left it.
	Rollback state.RollbackState
	// ProbationLeft is how long the good revision's probation still lasts, at least.
	ProbationLeft time.Duration
	// Disruption is nil unless the host has a lease, waits, or reboots.
	Disruption *disruption.Status
	// Restored says that the run carried out a rollback, or the rest of one.
	Restored bool
	// RejectedSteps are the steps that changed or failed under a revision that the run rolled back.
	RejectedSteps []engine.StepReport

	Paused      bool
	Diagnostics []config.Diagnostic
	// Errors and Warnings are those that belong to no step and no line.
	Errors, Warnings []string
}

// Status is success unless anything failed.
func (r Run) Status() string {
	// A source that a revision had cut off is no failure once the rollback has gone well.
	recovered := r.Restored && r.Verdict == Good
	switch {
	case len(r.Errors) > 0 || r.Outcome.Count(engine.Failed) > 0 || r.SourceError != "" && !recovered:
		return Failed
	case r.Paused:
		return Paused
	case r.DryRun:
		return Planned
	case r.AvoidsRevision():
		return RolledBack
	}
	return Converged
}

// ErrorText says what went wrong that belongs to no step.
func (r Run) ErrorText() string {
	if rejected := r.Rollback.Rejected; r.Status() == RolledBack {
		return fmt.Sprintf("revision %.12s was rolled back: %s", rejected.Revision.ID, rejected.Reason)
	}
	return strings.Join(r.Errors, "\n")
}

// Changed counts the steps that changed or removed something.
func (r Run) Changed() int { return r.Outcome.Count(engine.Changed, engine.Removed) }

// AvoidsRevision reports whether the host keeps off a newer revision that failed.
func (r Run) AvoidsRevision() bool {
	return r.Rollback.Rejected != (rollback.Rejection{}) && !r.Rollback.Rejected.Retrying
}
