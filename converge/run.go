package converge

import (
	"context"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/converge/internal/deploy"
	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/internal/step"
)

// RunOnce pulls the source and converges the host. If the newest revision
// cannot be had or compiled, it enforces the last one that could, and fails.
func (a *Agent) RunOnce(ctx context.Context) *Report {
	return deploy.Once(ctx, a.options(), deploy.Enforce)
}

// Apply converges the host to local files, loaded in order.
func (a *Agent) Apply(ctx context.Context, file string, more ...string) *Report {
	return deploy.Files(ctx, a.options(), deploy.Enforce, append([]string{file}, more...))
}

// Plan reports what Apply would change or, with no files, RunOnce.
func (a *Agent) Plan(ctx context.Context, files ...string) *Report {
	if len(files) == 0 {
		return deploy.Once(ctx, a.options(), deploy.Plan)
	}
	return deploy.Files(ctx, a.options(), deploy.Plan, files)
}

// The statuses of a report.
const (
	Converged = report.Converged
	Failed    = report.Failed
	Planned   = report.Planned
	Paused    = report.Paused
	// RolledBack says that the host is well, but on the last good revision,
	// because a newer one failed.
	RolledBack = report.RolledBack
)

type (
	// A Report is how a run, an apply or a plan went. It holds no secret.
	Report = report.Report
	// A StepReport is what became of one step.
	StepReport = engine.StepReport
	// A StepCommand is what a step is to run.
	StepCommand = step.Command
	// A FieldChange is one difference between the host and the config.
	FieldChange = engine.FieldChange
	// A Diagnostic is an error or a warning about a line of a file.
	Diagnostic = config.Diagnostic
	// A Rollback says which revision was rolled back, why, and what is left of it.
	Rollback = report.Rollback
	// A Probation says how long a revision that has converged is still watched.
	Probation = report.Probation
	// A Hold is why a host does not take its source's newest revision. Its Kind is
	// "soak", "waiting", "failed", "bucket" or "unconfigured".
	Hold = rollout.Hold
	// A Caption is a commit's subject, author and time.
	Caption = rollout.Caption
	// Captions are by revision. One from a bucket or a folder has none.
	Captions = rollout.Captions
)
