package fleet

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/engine"
	"github.com/hpt-agent/hpt-agent/converge/internal/jsonvalue"
	"github.com/hpt-agent/hpt-agent/converge/internal/report"
	"github.com/hpt-agent/hpt-agent/converge/internal/rollout"
	"github.com/hpt-agent/hpt-agent/converge/internal/runenv"
	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/gitrepo"
	"github.com/hpt-agent/hpt-agent/internal/proc"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

const (
	// maxCauses and maxCauseLength bound what a host's report says of failures and holds.
	maxCauses      = 20
	maxCauseLength = 300
)

// hostReport says what the bucket may know of a run: no diff, and no output.
func (m *Member) hostReport(run report.Run, scope hieradata.Scope, pauses *runenv.Interrupts) rollout.Report {
	own := rollout.Report{
		Result: run.Status(), Revision: run.Revision, Working: run.Verdict == report.Good, ReportOnly: run.ReportOnly,
		Commits: run.Commits, Held: run.Held, Rejected: m.rejection(run), Time: run.Started.UTC().Truncate(time.Second), Scope: m.redactedJSON(cty.ObjectVal(scope.Vars)),
	}
	if run.Refused != "" {
		// An archive is refused between its upload and that of its signature.
		_, isCommit := gitrepo.Pinned(run.Refused)
		own.Refused = &rollout.Rejection{Revision: run.Refused, Cause: m.causeLine(run.SourceError), WillRetry: !isCommit && m.host.Memory.Refused != run.Refused}
	}
	if run.Pin != nil {
		own.Pin, own.Held = new(*run.Pin), nil
		own.Pin.Reason = m.causeLine(own.Pin.Reason)
	}
	if run.Paused {
		own.Result = rollout.Paused // even if a step had failed before the pause
	}
	if own.ReportOnly {
		own.Drift, own.Working = run.Changed(), run.Revision != "" && run.Outcome.Count(engine.Failed) == 0
	}
	m.addActivity(&own, run)
	add := func(causes *[]rollout.Cause, subject, message string) {
		if message != "" && len(*causes) < maxCauses {
			*causes = append(*causes, rollout.Cause{Subject: m.causeLine(subject), Message: m.causeLine(message)})
		}
	}
	add(&own.Failures, rollout.SubjectSource, run.SourceError)
	if own.Rejected == nil || !own.Working {
		add(&own.Failures, rollout.SubjectRun, run.ErrorText())
	}
	inForce, _ := m.env.State.Pauses(time.Now())
	for _, pause := range inForce {
		why := cmp.Or(pauses.Paused(pause.Address), "paused")
		if pause.By != "" {
			why += " (by " + pause.By + ")"
		}
		add(&own.Holds, cmp.Or(pause.Address, rollout.SubjectHost), why)
	}
	for _, s := range run.Outcome.Steps {
		switch {
		case s.Result == engine.Failed:
			// The time of the daemon's next try would keep equal failures apart in fleet.
			add(&own.Failures, s.Address, cmp.Or(run.Outcome.BackedOff[s.Address], s.Error, "failed"))
		case s.Result == engine.Held && pauses.Paused(s.Address) != "":
			own.StepsPaused = true
		case s.Result == engine.Held:
			add(&own.Holds, s.Address, s.Error)
		}
	}
	return own
}

// rejection returns the newer revision that the host has given up. A check that
// failed, or a source that fell silent, counts only once a rollback has mended it.
func (m *Member) rejection(run report.Run) *rollout.Rejection {
	undone, compileError := run.Rollback.Rejected, runenv.FirstError(run.Diagnostics)
	switch {
	case m.offered != "" && m.offered != run.Revision && m.offered != undone.Revision.ID && compileError != "":
		return &rollout.Rejection{Revision: m.offered, Cause: m.causeLine("does not compile: " + compileError)}
	case run.AvoidsRevision() && undone.Blamed():
		return &rollout.Rejection{Revision: undone.Revision.ID, Cause: m.causeLine("rolled back: " + undone.Reason), WillRetry: !undone.Condemned}
	}
	return nil
}

// causeLine leaves out what a program printed, and later lines, which may quote a file.
func (m *Member) causeLine(message string) string {
	line, _, _ := strings.Cut(proc.WithoutQuote(secret.MaskURLs(m.env.Secrets.Redact(message))), "\n")
	return report.Clip(line, maxCauseLength)
}

// reportedFacts leaves out facts that would make the report too large to be read.
func (m *Member) reportedFacts(scope hieradata.Scope) json.RawMessage {
	if scope.Facts.IsNull() {
		return nil
	}
	facts := m.redactedJSON(scope.Facts)
	if len(facts) > maxReportBytes/2 {
		m.env.Warn("the facts are left out of this host's report, since they take more than 2 MiB")
		return nil
	}
	return facts
}

// redactedJSON hides what is a secret elsewhere in the run, such as a token that
// a fact repeats.
func (m *Member) redactedJSON(value cty.Value) json.RawMessage {
	redacted, _ := cty.Transform(value, func(_ cty.Path, v cty.Value) (cty.Value, error) {
		if v.Type() == cty.String {
			v = doubt.Strip(v)
		}
		if v.Type() == cty.String && !v.IsMarked() && v.IsKnown() && !v.IsNull() {
			return cty.StringVal(m.env.Secrets.Redact(v.AsString())), nil
		}
		return v, nil
	})
	return jsonvalue.Encode(redacted)
}
